//! Encodes events into one segment, defining each name before its first use there.

use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::mapping::{Mapping, RecordBytes};
use crate::layout::*;
use crate::{Event, FileStamp, LoopInfo, Names, Phase, Ready, SiteId, StackId, TextId, WorkId};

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
    pub fn create(
        path: &Path,
        capacity: usize,
        info: &LoopInfo,
        time: u64,
        phase: Phase,
    ) -> io::Result<Self> {
        let [texts, sites, works, frames] = Default::default();
        let mapping = Mapping::create(path, capacity)?;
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
            Event::Caveat(text) => self.texts.get(text.index()),
            Event::Sample { stack: Some(stack), .. } => self.frames.get(stack.index()),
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
            Event::Caveat(text) => self.text(text, &dictionary.names)?,
            Event::Sample { stack: Some(stack), .. } => self.stack(stack, dictionary)?,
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

    fn text_bytes(&mut self, text: &str) -> io::Result<()> {
        let bytes = &text.as_bytes()[..text.floor_char_boundary(MAX_TEXT_BYTES)];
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

#[inline(always)]
fn encode(out: &mut RecordBytes, bases: &mut Bases, at: u64, turn: bool, event: Event, name: u64) {
    let elapsed = (at / TICK).saturating_sub(bases.time);
    bases.time += elapsed;
    let turn_bit = if turn { tag::TURN } else { 0 };
    let mut plain = |tag: u8, fields: &[u64]| {
        out.byte(tag | turn_bit);
        out.number(elapsed);
        fields.iter().for_each(|&field| out.number(field));
    };
    match event {
        Event::Start { ready, .. } => encode_start(out, bases, elapsed, turn, ready, name),
        Event::Resumed { ready, .. } => {
            out.byte(tag::RESUMED);
            encode_start(out, bases, elapsed, turn, ready, name);
        }
        Event::Enter(phase) if elapsed == 0 => {
            out.byte(tag::ENTER | tag::SAME_TIME | turn_bit | phase as u8)
        }
        Event::Enter(phase) => plain(tag::ENTER | phase as u8, &[]),
        Event::Wait => plain(tag::WAIT, &[]),
        Event::End => plain(tag::END, &[]),
        Event::Finish => plain(tag::FINISH, &[]),
        Event::GcStart => plain(tag::GC_START, &[]),
        Event::GcEnd => plain(tag::GC_END, &[]),
        Event::SpanEnter(_) => plain(tag::SPAN_ENTER, &[name]),
        Event::SpanExit => plain(tag::SPAN_EXIT, &[]),
        Event::Job { queued, started, finished, .. } => {
            let finished = (finished / TICK).min(bases.time);
            let started = (started / TICK).min(finished);
            let queue_time = started.saturating_sub(queued / TICK);
            plain(tag::JOB, &[name, bases.time - finished, finished - started, queue_time]);
        }
        Event::Usage { cpu, runnable } => {
            let cpu = (cpu / MICROSECOND).saturating_sub(bases.cpu);
            let runnable = (runnable / MICROSECOND).saturating_sub(bases.runnable);
            bases.cpu += cpu;
            bases.runnable += runnable;
            plain(tag::USAGE, &[cpu, runnable]);
        }
        Event::Sample { stack, churning } => {
            plain(tag::SAMPLE, &[stack.map_or(0, |_| name + 1) << 1 | u64::from(churning)]);
        }
        Event::Paused(duration) => plain(tag::PAUSED, &[duration / TICK]),
        Event::Caveat(_) => plain(tag::CAVEAT, &[name]),
        Event::Alive | Event::Gap(_) => plain(tag::ALIVE, &[]),
    }
}

#[inline(always)]
fn encode_start(
    out: &mut RecordBytes,
    bases: &mut Bases,
    elapsed: u64,
    turn: bool,
    ready: Ready,
    work: u64,
) {
    let readiness = match ready {
        Ready::Unknown => 0,
        Ready::Since(_) => tag::READY_SINCE,
        Ready::Timer { period, .. } if period == bases.period => tag::READY_SAME_TIMER,
        Ready::Timer { .. } => tag::READY_TIMER,
    };
    let short_work = work.min(tag::WORK_FOLLOWS.into()) as u8;
    out.byte(tag::START | if turn { tag::START_TURN } else { 0 } | readiness | short_work);
    out.number(elapsed);
    if short_work == tag::WORK_FOLLOWS {
        out.number(work);
    }
    if let Ready::Since(time) | Ready::Timer { deadline: time, .. } = ready {
        out.number(zigzag(bases.ready, time / TICK));
        bases.ready = time / TICK;
    }
    if let Ready::Timer { period, .. } = ready
        && readiness == tag::READY_TIMER
    {
        out.number(pack_period(period));
        bases.period = period;
    }
}
