//! Finds a field by how its value changes during an experiment.

use lagtrace_stacks::memory;

const WORD: usize = size_of::<usize>();
/// The fields that are looked for lie within this many bytes of their structure's start.
const STRUCTURE_BYTES: usize = 512;
/// Smaller numbers are no addresses.
const LOWEST_ADDRESS: usize = 1 << 16;

/// The way to a field: the offsets of pointers to follow, and then its own offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Path {
    pub pointers: Vec<usize>,
    pub offset: usize,
    width: usize,
}

impl Path {
    pub fn address(&self, root: usize) -> Option<usize> {
        follow(root, &self.pointers)?.checked_add(self.offset)
    }

    pub fn read(&self, root: usize) -> Option<usize> {
        let mut bytes = [0; WORD];
        let count = memory::read(self.address(root)?, &mut bytes[..self.width]);
        (count == self.width).then(|| usize::from_le_bytes(bytes))
    }
}

fn follow(root: usize, pointers: &[usize]) -> Option<usize> {
    pointers.iter().try_fold(root, |structure, offset| {
        memory::word(structure.checked_add(*offset)?).filter(|&address| address >= LOWEST_ADDRESS)
    })
}

/// Whether `address` may be that of an `Arc` or `Rc`, which begins with its two counts.
pub(super) fn is_counted(address: usize) -> bool {
    memory::words(address).is_some_and(|[strong, weak]| {
        (1..1 << 24).contains(&strong) && (1..1 << 10).contains(&weak)
    })
}

/// All structures that lie some pointers away from a root, with their contents at several moments.
pub(super) struct Search {
    root: usize,
    bytes: usize,
    /// What comes before this offset is no field.
    first_field: usize,
    structures: Vec<(Vec<usize>, Vec<Vec<u8>>)>,
}

impl Search {
    /// Follows `depth` pointers to shared structures. The one at `root` has up to `root_bytes`.
    pub fn new(root: usize, root_bytes: usize, depth: usize) -> Self {
        let first_field = if depth == 0 { 0 } else { 2 * WORD };
        Self { first_field, ..Self::following(root, root_bytes, depth, is_counted) }
    }

    /// Follows one pointer of any kind, other than the one at `except`.
    pub fn in_boxes(root: usize, root_bytes: usize, except: usize) -> Self {
        let mut search = Self::following(root, root_bytes, 1, |_| true);
        search.structures.retain(|(way, _)| way != &[except]);
        search
    }

    fn following(
        root: usize,
        root_bytes: usize,
        depth: usize,
        leads_on: fn(usize) -> bool,
    ) -> Self {
        let (mut ways, mut bytes) = (vec![Vec::new()], root_bytes);
        for _ in 0..depth {
            let onwards = |way: &Vec<usize>| {
                let start = follow(root, way).unwrap_or(0);
                let words = memory::copy_words(start, bytes / WORD).into_iter().enumerate();
                let pointers = words.filter(|&(_, word)| {
                    word >= LOWEST_ADDRESS && word % WORD == 0 && leads_on(word)
                });
                pointers.map(|(index, _)| [way, &[index * WORD][..]].concat()).collect::<Vec<_>>()
            };
            (ways, bytes) = (ways.iter().flat_map(onwards).collect(), STRUCTURE_BYTES);
        }
        Self {
            root,
            bytes,
            first_field: 0,
            structures: ways.into_iter().map(|way| (way, Vec::new())).collect(),
        }
    }

    /// Adds a moment.
    pub fn observe(&mut self) {
        for (way, moments) in &mut self.structures {
            let start = follow(self.root, way).unwrap_or(0);
            moments.push(memory::copy(start..start.saturating_add(self.bytes)));
        }
    }

    /// The field of this many bytes whose values, one for each moment, are what `fits` wants.
    ///
    /// A copy runs on past the end of its structure, into whatever the allocator has put there. The
    /// true way to a field is therefore the one with the smallest offsets.
    pub fn find<const MOMENTS: usize>(
        &self,
        width: usize,
        fits: impl Fn([usize; MOMENTS]) -> bool,
    ) -> Option<Path> {
        // The budget is a pair of bytes, which need not be aligned.
        let step = if width == 2 { 1 } else { width };
        let first_in = |(way, moments): &(Vec<usize>, Vec<Vec<u8>>)| {
            let moments: &[Vec<u8>; MOMENTS] = moments[..].try_into().ok()?;
            let length = moments.iter().map(Vec::len).min()?;
            let offset =
                (self.first_field..=length.checked_sub(width)?).step_by(step).find(|&offset| {
                    fits(moments.each_ref().map(|bytes| number(&bytes[offset..offset + width])))
                })?;
            Some(Path { pointers: way.clone(), offset, width })
        };
        let size =
            |path: &Path| (path.offset, path.pointers.iter().rev().copied().collect::<Vec<_>>());
        self.structures.iter().filter_map(first_in).min_by_key(size)
    }
}

pub(super) fn number(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
