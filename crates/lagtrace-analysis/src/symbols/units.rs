//! What debug info says beyond an address's line: where its function is defined, and in which
//! folder the compiler ran. `addr2line` reads neither.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use addr2line::gimli::{
    self, AttributeValue, EndianSlice, LittleEndian, SectionId, UnitHeader, UnitOffset,
};
use memmap2::Mmap;
use object::{Object, ObjectSection};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Dwarf<'a> = gimli::Dwarf<Bytes<'a>>;
type Unit<'a> = gimli::Unit<Bytes<'a>>;

/// An inlined call refers to its function, and a method to its declaration.
const MAX_REFERENCES: usize = 4;

/// The compilation units of a binary.
pub struct Units {
    file: Mmap,
    sections: gimli::DwarfSections<Section>,
    /// Where each unit begins in `.debug_info`, in order.
    starts: Vec<usize>,
    /// Code, and the start of the unit that describes it. In order.
    code: Vec<(Range<u64>, usize)>,
    beginnings: HashMap<(usize, usize), Option<Beginning>>,
}

enum Section {
    InFile(Range<usize>),
    Unpacked(Vec<u8>),
}

/// Where a function begins.
#[derive(Clone, Copy)]
pub enum Beginning {
    Line(u32),
    /// Bare line tables tell only where its code does.
    Address(u64),
}

#[allow(unsafe_code)]
fn map(path: &Path) -> Option<Mmap> {
    // SAFETY: linkers replace a file and do not write into it. `addr2line` maps it just so.
    unsafe { Mmap::map(&File::open(path).ok()?) }.ok()
}

impl Units {
    pub fn open(path: &Path) -> Option<Self> {
        let file = map(path)?;
        let elf = object::File::parse(&*file).ok()?;
        let section = |id: SectionId| {
            let Some(section) = elf.section_by_name(id.name()) else {
                return Ok(Section::InFile(0..0));
            };
            section.uncompressed_data().map(|data| match (data, section.file_range()) {
                (Cow::Borrowed(bytes), Some((start, _))) => {
                    Section::InFile(start as usize..start as usize + bytes.len())
                }
                (data, _) => Section::Unpacked(data.into_owned()),
            })
        };
        let sections = gimli::DwarfSections::load(section).ok()?;
        let mut units =
            Self { file, sections, starts: vec![], code: vec![], beginnings: HashMap::new() };
        (units.starts, units.code) = index(&units.dwarf());
        Some(units)
    }

    fn dwarf(&self) -> Dwarf<'_> {
        self.sections.borrow(|section| match section {
            Section::InFile(range) => Bytes::new(&self.file[range.clone()], LittleEndian),
            Section::Unpacked(bytes) => Bytes::new(bytes, LittleEndian),
        })
    }

    /// `entry` is where `addr2line` found the function, in the unit that describes `address`.
    pub fn beginning(&mut self, address: u64, entry: usize) -> Option<Beginning> {
        let before = &self.code[..self.code.partition_point(|(code, _)| code.start <= address)];
        let &(_, unit) = before.last().filter(|(code, _)| code.contains(&address))?;
        if let Some(&known) = self.beginnings.get(&(unit, entry)) {
            return known;
        }
        let found = self.read_beginning(unit, UnitOffset(entry));
        self.beginnings.insert((unit, entry), found);
        found
    }

    fn read_beginning(&self, unit: usize, offset: UnitOffset) -> Option<Beginning> {
        let dwarf = self.dwarf();
        let unit = dwarf.unit(header_at(&dwarf, unit)?).ok()?;
        if let Some(line) = self.declared_line(&dwarf, &unit, offset, MAX_REFERENCES) {
            return Some(Beginning::Line(line));
        }
        let mut code = dwarf.die_ranges(&unit, &unit.entry(offset).ok()?).ok()?;
        Some(Beginning::Address(code.next().ok()??.begin))
    }

    fn declared_line(
        &self,
        dwarf: &Dwarf,
        unit: &Unit,
        offset: UnitOffset,
        references: usize,
    ) -> Option<u32> {
        let entry = unit.entry(offset).ok()?;
        if let Some(line) = entry.attr_value(gimli::DW_AT_decl_line) {
            return line.udata_value()?.try_into().ok();
        }
        let references = references.checked_sub(1)?;
        let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
        match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification))? {
            AttributeValue::UnitRef(offset) => self.declared_line(dwarf, unit, offset, references),
            AttributeValue::DebugInfoRef(far) => {
                let before = &self.starts[..self.starts.partition_point(|&start| start <= far.0)];
                let other = dwarf.unit(header_at(dwarf, *before.last()?)?).ok()?;
                self.declared_line(dwarf, &other, far.to_unit_offset(&other.header)?, references)
            }
            _ => None,
        }
    }

    /// The whole path of a source file that the compiler was given by a relative one.
    pub fn whole_path(&self, relative: &Path) -> Option<String> {
        let dwarf = self.dwarf();
        let mut units =
            self.starts.iter().filter_map(|&start| dwarf.unit(header_at(&dwarf, start)?).ok());
        let unit = units.find(|unit| has_source(&dwarf, unit, relative))?;
        let folder = unit.comp_dir?.to_string().ok()?;
        Some(Path::new(folder).join(relative).to_str()?.to_owned())
    }
}

fn header_at<'a>(dwarf: &Dwarf<'a>, start: usize) -> Option<UnitHeader<Bytes<'a>>> {
    dwarf.debug_info.header_from_offset(gimli::DebugInfoOffset(start)).ok()
}

fn index(dwarf: &Dwarf) -> (Vec<usize>, Vec<(Range<u64>, usize)>) {
    let (mut starts, mut code) = (Vec::new(), Vec::new());
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        let start = header.offset().0;
        starts.push(start);
        // The functions of a split unit are in another file.
        let Some(unit) = dwarf.unit(header).ok().filter(|unit| unit.dwo_id.is_none()) else {
            continue;
        };
        let Ok(mut ranges) = dwarf.unit_ranges(&unit) else { continue };
        while let Ok(Some(range)) = ranges.next() {
            // The linker leaves the functions that it has dropped at 0.
            code.extend((range.begin != 0).then_some((range.begin..range.end, start)));
        }
    }
    code.sort_by_key(|(range, _)| range.start);
    (starts, code)
}

fn has_source(dwarf: &Dwarf, unit: &Unit, relative: &Path) -> bool {
    let text = |value| dwarf.attr_string(unit, value).ok()?.to_string().ok();
    // Cargo runs the compiler in a dependency's own folder, and names its files in whole.
    let name = unit.name.and_then(|name| name.to_string().ok());
    let Some(lines) = unit.line_program.as_ref().map(|program| program.header()) else {
        return false;
    };
    name.is_some_and(|name| Path::new(name).is_relative())
        && lines.file_names().iter().any(|file| {
            let folder = file.directory(lines).filter(|_| file.directory_index() != 0);
            let folder = Path::new(folder.and_then(text).unwrap_or_default());
            text(file.path_name()).is_some_and(|name| folder.join(name) == relative)
        })
}
