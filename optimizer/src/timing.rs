//! With `POLY_DEBUG` set, prints how long each stage takes.

pub fn timed<T>(stage: impl std::fmt::Display, work: impl FnOnce() -> T) -> T {
    let (start, result) = (std::time::Instant::now(), work());
    if std::env::var_os("POLY_DEBUG").is_some() {
        eprintln!("{stage} took {:.1?}", start.elapsed());
    }
    result
}
