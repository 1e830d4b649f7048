//! The symbols of a bitcode file, read without LLVM from the table that it writes for linkers.

const MAGIC: &[u8] = b"BC\xC0\xDE";
const STRING_TABLE_BLOCK: usize = 23;
const SYMBOL_TABLE_BLOCK: usize = 25;

pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub is_defined: bool,
    pub is_global: bool,
    pub is_function: bool,
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn defined_functions(bitcode: &[u8]) -> Vec<String> {
    let functions = symbols(bitcode).into_iter().flatten().filter(|symbol| symbol.is_defined && symbol.is_function);
    functions.map(|symbol| String::from_utf8_lossy(symbol.name).into_owned()).collect()
}

/// The layout is `llvm::irsymtab::storage`.
pub fn symbols(bitcode: &[u8]) -> Option<Vec<Symbol<'_>>> {
    const UNDEFINED: usize = 1 << 3;
    const GLOBAL: usize = 1 << 10;
    const FORMAT_SPECIFIC: usize = 1 << 11;
    const EXECUTABLE: usize = 1 << 12;
    const SYMBOL_SIZE: usize = 24;

    let (strings, table) = (blob(bitcode, STRING_TABLE_BLOCK)?, blob(bitcode, SYMBOL_TABLE_BLOCK)?);
    let entries = table.get(word(table, 7)?..)?.chunks_exact(SYMBOL_SIZE).take(word(table, 8)?);
    let mut symbols = Vec::new();
    for entry in entries {
        let (name, flags) = (strings.get(word(entry, 0)?..)?.get(..word(entry, 1)?)?, word(entry, 5)?);
        if flags & FORMAT_SPECIFIC == 0 {
            let (is_global, is_function) = (flags & GLOBAL != 0, flags & EXECUTABLE != 0);
            symbols.push(Symbol { name, is_defined: flags & UNDEFINED == 0, is_global, is_function });
        }
    }
    Some(symbols)
}

/// The contents, with padding, of a top-level block that holds one blob.
fn blob(bitcode: &[u8], wanted: usize) -> Option<&[u8]> {
    let mut rest = bitcode.strip_prefix(MAGIC)?;
    loop {
        let (id, length) = (word(rest, 0)? >> 2 & 0xff, word(rest, 1)? * 4);
        let (block, after) = rest[8..].split_at_checked(length)?;
        if id == wanted {
            // An abbreviation and its use take 24 bits. The length follows, in groups of 6 bits whose top bit
            // announces another, and the bytes start at the next word.
            let bit = |index: usize| block.get(index / 8).map(|byte| byte >> (index % 8) & 1);
            let end = (30..).step_by(6).find(|end| bit(end - 1) != Some(1))?;
            return block.get(end.div_ceil(32) * 4..);
        }
        rest = after;
    }
}

fn word(bytes: &[u8], index: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(index * 4..)?.first_chunk()?) as usize)
}
