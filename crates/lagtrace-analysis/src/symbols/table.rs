//! A binary's table of functions, which is far smaller than its debug info.

use std::fs::File;
use std::path::Path;

use object::{Object, ObjectSymbol, ObjectSymbolTable, ReadCache, SymbolIndex, SymbolKind};

pub struct SymbolTable {
    /// Names are read from the file as they are asked for.
    file: ReadCache<File>,
    /// By address.
    functions: Vec<(u64, SymbolIndex)>,
    /// A stripped library has only the functions that it exports.
    is_dynamic: bool,
}

impl SymbolTable {
    pub fn open(path: &Path) -> Option<Self> {
        let file = ReadCache::new(File::open(path).ok()?);
        let parsed = object::File::parse(&file).ok()?;
        let is_dynamic = parsed.symbol_table().is_none();
        let symbols = if is_dynamic { parsed.dynamic_symbols() } else { parsed.symbols() };
        let defined =
            symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
        let mut functions: Vec<_> =
            defined.map(|symbol| (symbol.address(), symbol.index())).collect();
        functions.sort_by_key(|&(address, _)| address);
        drop(parsed);
        Some(Self { file, functions, is_dynamic })
    }

    fn last_before(&self, address: u64) -> Option<(u64, SymbolIndex)> {
        let after = self.functions.partition_point(|&(start, _)| start <= address);
        self.functions[..after].last().copied()
    }

    /// Where the function that holds this address begins.
    pub fn start_of(&self, address: u64) -> Option<u64> {
        self.last_before(address).map(|(start, _)| start)
    }

    /// The mangled name of the function that holds this address.
    pub fn name_at(&self, address: u64) -> Option<String> {
        let (start, index) = self.last_before(address)?;
        let parsed = object::File::parse(&self.file).ok()?;
        let table =
            if self.is_dynamic { parsed.dynamic_symbol_table() } else { parsed.symbol_table() };
        let symbol = table?.symbol_by_index(index).ok()?;
        let is_inside = symbol.size() == 0 || address - start < symbol.size();
        symbol.name().ok().filter(|_| is_inside).map(str::to_owned)
    }
}
