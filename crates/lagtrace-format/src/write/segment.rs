//! Encodes events into one segment, defining each name before its first use there.

use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::encode::encode;
use super::mapping::Mapping;
use crate::layout::*;
use crate::{Event, FileStamp, LoopInfo, Names, Phase, Request, SiteId, StackId, TextId, WorkId};

/// The numbers that one sort of name has in this segment.
#[derive(Default)]
struct Defined {
    /// By id: the number plus 1, or 0.
    numbers: Vec<u32>,
    count: u32,
}

impl Defined {
    #[inline]
    fn get(&self, index: usize) -> Option<u64> {
        self.numbers.get(index)?.checked_sub(1).map(u64::from)
    }

    fn add(&mut self, index: usize) -> u64 {
        self.numbers.resize(self.numbers.len().max(index + 1), 0);
        self.count += 1;
        self.numbers[index] = self.count;
        u64::from(self.count - 1)
    }
}

pub struct Segment {
    pub mapping: Mapping,
    pub bases: Bases,
    /// Of the bytes used, those that define names.
    pub definition_bytes: usize,
    texts: Defined,
    sites: Defined,
    works: Defined,
    frames: Defined,
}

/// What outlives a segment.
#[derive(Default)]
pub struct Dictionary {
    pub names: Names,
    stamps: FxHashMap<TextId, Option<FileStamp>>,
}

impl Segment {
    pub fn begin(
        mut mapping: Mapping,
        info: &LoopInfo,
        time: u64,
        phase: Phase,
    ) -> io::Result<Self> {
        let [texts, sites, works, frames] = Default::default();
        mapping.write_header();
        let mut segment = Self {
            mapping,
            bases: Bases::at(time),
            definition_bytes: 0,
            texts,
            sites,
            works,
            frames,
        };
        let ids = [info.runtime as u32, info.pid, info.number, info.group].map(u64::from);
        segment.numbers(&ids)?;
        segment.numbers(&[info.started, info.started_unix, time, phase as u64])?;
        for text in [&info.thread, &info.program, &info.directory, &info.host] {
            segment.text_bytes(text)?;
        }
        segment.sized(None, &[info.instance.into(), info.clock.into()])?;
        segment.mapping.commit();
        Ok(segment)
    }

    pub fn forget_names(&mut self) {
        for defined in [&mut self.texts, &mut self.sites, &mut self.works, &mut self.frames] {
            defined.numbers.clear();
        }
    }

    /// The number of the name that `event` carries, or `None` if it has to be defined first.
    #[inline(always)]
    pub fn name_in(&self, event: Event) -> Option<u64> {
        match event {
            Event::Start { work, .. } | Event::Resumed { work, .. } | Event::Job { work, .. } => {
                self.works.get(work.index())
            }
            Event::SpanEnter(site) => self.sites.get(site.index()),
            Event::Caveat(text)
            | Event::Request(Request { route: text, .. })
            | Event::Routed { route: text, .. } => self.texts.get(text.index()),
            Event::Sample { stack: Some(stack), .. }
            | Event::Allocation { stack, .. }
            | Event::SampledJob { stack, .. } => self.frames.get(stack.index()),
            _ => Some(0),
        }
    }

    /// Defines the name that `event` carries, makes room for the event, and gives the name's number.
    pub fn prepare(&mut self, event: Event, dictionary: &mut Dictionary) -> io::Result<u64> {
        let before = self.mapping.used();
        let name = match event {
            Event::Start { work, .. } | Event::Resumed { work, .. } | Event::Job { work, .. } => {
                self.work(work, dictionary)?
            }
            Event::SpanEnter(site) => self.site(site, dictionary)?,
            Event::Caveat(text)
            | Event::Request(Request { route: text, .. })
            | Event::Routed { route: text, .. } => self.text(text, &dictionary.names)?,
            Event::Sample { stack: Some(stack), .. }
            | Event::Allocation { stack, .. }
            | Event::SampledJob { stack, .. } => self.stack(stack, dictionary)?,
            _ => 0,
        };
        self.definition_bytes += self.mapping.used() - before;
        self.mapping.reserve(MAX_RECORD_BYTES)?;
        Ok(name)
    }

    #[inline(always)]
    pub fn append(&mut self, at: u64, turn: bool, event: Event, name: u64) {
        let bases = &mut self.bases;
        self.mapping.append_record(
            #[inline(always)]
            |out| encode(out, bases, at, turn, event, name),
        );
        self.mapping.commit();
    }

    fn numbers(&mut self, numbers: &[u64]) -> io::Result<()> {
        self.mapping.reserve(MAX_RECORD_BYTES)?;
        self.mapping.append_record(|out| numbers.iter().for_each(|&number| out.number(number)));
        Ok(())
    }

    fn sized(&mut self, tag: Option<u8>, fields: &[u64]) -> io::Result<()> {
        self.mapping.reserve(MAX_RECORD_BYTES)?;
        self.mapping.append_record(|out| {
            tag.into_iter().for_each(|tag| out.byte(tag));
            out.sized(fields);
        });
        Ok(())
    }

    fn text_bytes(&mut self, text: &str) -> io::Result<()> {
        let end = (0..=text.len().min(MAX_TEXT_BYTES)).rfind(|&end| text.is_char_boundary(end));
        let bytes = &text.as_bytes()[..end.unwrap_or(0)];
        self.numbers(&[bytes.len() as u64])?;
        self.mapping.reserve(bytes.len())?;
        self.mapping.append_bytes(bytes);
        Ok(())
    }

    fn text(&mut self, id: TextId, names: &Names) -> io::Result<u64> {
        if let Some(number) = self.texts.get(id.index()) {
            return Ok(number);
        }
        self.numbers(&[tag::TEXT.into()])?;
        self.text_bytes(&names[id])?;
        Ok(self.texts.add(id.index()))
    }

    fn site(&mut self, id: SiteId, dictionary: &mut Dictionary) -> io::Result<u64> {
        if let Some(number) = self.sites.get(id.index()) {
            return Ok(number);
        }
        let Dictionary { names, stamps } = dictionary;
        let site = names[id].clone();
        let [function, file] = [site.function, site.file].map(|text| Some(names.text(&text?)));
        // One `stat` for each file, which the program has just loaded. Taken any later, the stamp
        // could be that of a newer version.
        let stamp = file.and_then(|file| {
            *stamps.entry(file).or_insert_with(|| FileStamp::of(Path::new(&*names[file])))
        });
        let mut optional = |text: Option<TextId>| match text {
            Some(text) => self.text(text, names).map(|number| number + 1),
            None => Ok(0),
        };
        let fields = [
            tag::SITE.into(),
            optional(function)?,
            optional(file)?,
            site.line.unwrap_or(0).into(),
            site.column.unwrap_or(0).into(),
            site.origin as u64,
            stamp.map_or(0, |stamp| stamp.0),
        ];
        if site.defined.is_some() || site.address.is_some() {
            let (line, column) = site.defined.unwrap_or_default();
            let mut detail = vec![line.into(), column.into()];
            if let Some(address) = site.address {
                detail
                    .extend([self.text(names.text(&address.build_id), names)? + 1, address.offset]);
            } else {
                detail.extend([0, 0]);
            }
            self.sized(Some(tag::SITE_DETAIL), &detail)?;
        }
        self.numbers(&fields)?;
        Ok(self.sites.add(id.index()))
    }

    fn work(&mut self, id: WorkId, dictionary: &mut Dictionary) -> io::Result<u64> {
        if let Some(number) = self.works.get(id.index()) {
            return Ok(number);
        }
        let work = dictionary.names[id].clone();
        let kind = self.text(dictionary.names.text(&work.kind), &dictionary.names)?;
        let site = self.site(dictionary.names.site(&work.site), dictionary)?;
        self.numbers(&[tag::WORK.into(), kind, site])?;
        Ok(self.works.add(id.index()))
    }

    fn stack(&mut self, id: StackId, dictionary: &mut Dictionary) -> io::Result<u64> {
        let missing: Vec<_> = std::iter::successors(Some(id), |&id| dictionary.names[id].caller)
            .take_while(|id| self.frames.get(id.index()).is_none())
            .collect();
        for &id in missing.iter().rev() {
            let frame = dictionary.names[id];
            let caller = frame.caller.and_then(|caller| self.frames.get(caller.index()));
            let site = self.site(frame.site, dictionary)?;
            self.numbers(&[tag::FRAME.into(), caller.map_or(0, |number| number + 1), site])?;
            self.frames.add(id.index());
        }
        Ok(self.frames.get(id.index()).unwrap_or_default())
    }
}
