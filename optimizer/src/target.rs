//! What we know of the CPUs that generated code may run on. Nothing here comes from the build machine.

/// Elements from one lane to the next, at most, for which one wide access and a shuffle beat single ones.
pub const NEAR: i128 = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub vector_bytes: u32,
    pub registers: u32,
    pub first_cache: f64,
    pub second_cache: f64,
    pub level: Level,
    /// Whether the CPU must be asked at run time.
    pub dispatched: bool,
    /// The width that LLVM's own vectorizer has for the original nest.
    pub baseline_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Sse2,
    Avx2,
    Avx512,
}

impl Level {
    pub fn features(self) -> &'static [&'static str] {
        match self {
            Level::Sse2 => &[],
            Level::Avx2 => &["avx2", "fma"],
            Level::Avx512 => &["avx2", "fma", "avx512f", "avx512bw", "avx512dq", "avx512vl"],
        }
    }

    pub fn name(self) -> &'static str {
        ["SSE2", "AVX2", "AVX-512"][self as usize]
    }

    /// Whether one instruction loads or stores some of the neighbouring elements of that size. Without one, LLVM branches
    /// around each lane.
    pub fn masks(self, element_bytes: i128) -> bool {
        self == Level::Avx512 || (self == Level::Avx2 && element_bytes >= 4)
    }

    /// The same for elements that lie anywhere.
    pub fn masks_scattered(self, element_bytes: i128) -> bool {
        self == Level::Avx512 && element_bytes >= 4
    }

    fn vector_bytes(self) -> u32 {
        16 << self as u32
    }

    /// The level that a CPU's name alone promises. Naming too few only costs a test at run time.
    fn of_cpu(cpu: &str) -> Level {
        #[rustfmt::skip]
        const WIDE: &[&str] = &[
            "x86-64-v4", "znver4", "znver5", "skylake-avx512", "cascadelake", "cooperlake", "cannonlake", "icelake-client",
            "icelake-server", "tigerlake", "rocketlake", "sapphirerapids", "emeraldrapids", "graniterapids",
        ];
        #[rustfmt::skip]
        const NARROW: &[&str] = &[
            "x86-64-v3", "znver1", "znver2", "znver3", "haswell", "broadwell", "skylake", "alderlake", "raptorlake",
            "meteorlake", "arrowlake", "lunarlake",
        ];
        [(WIDE, Level::Avx512), (NARROW, Level::Avx2)]
            .iter()
            .find(|(names, _)| names.contains(&cpu))
            .map_or(Level::Sse2, |row| row.1)
    }
}

/// The versions to generate for a function's `target-cpu` and `target-features`, best first.
pub fn targets(cpu: &str, features: &str) -> Vec<Target> {
    let setting = |name: &str| {
        features.rsplit(',').find(|feature| feature.get(1..) == Some(name)).map(|feature| feature.starts_with('+'))
    };
    let forbidden =
        |level: Level| level.features().iter().chain(&["sse2", "avx"]).any(|name| setting(name) == Some(false));
    let promised = |level: Level| {
        !forbidden(level)
            && (Level::of_cpu(cpu) >= level || level.features().iter().all(|name| setting(name) == Some(true)))
    };
    if setting("soft-float") == Some(true) || setting("sse2") == Some(false) {
        return Vec::new();
    }
    let own = [Level::Avx512, Level::Avx2].into_iter().find(|level| promised(*level)).unwrap_or(Level::Sse2);
    let wide = [Level::Avx512, Level::Avx2].into_iter().filter(|level| *level >= own && !forbidden(*level));
    let mut levels: Vec<Level> = wide.collect();
    // On a CPU with neither, the original nest is the baseline version.
    levels.extend(levels.is_empty().then_some(own));
    let target = |level: Level| Target {
        vector_bytes: level.vector_bytes(),
        registers: if level == Level::Avx512 { 32 } else { 16 },
        first_cache: 32.0 * 1024.0,
        second_cache: if level == Level::Avx512 { 1024.0 } else { 512.0 } * 1024.0,
        level,
        dispatched: level > own,
        // LLVM prefers 256 bits on Intel's CPUs.
        baseline_bytes: if cpu.starts_with("znver") { own.vector_bytes() } else { own.vector_bytes().min(32) },
    };
    levels.into_iter().map(target).collect()
}
