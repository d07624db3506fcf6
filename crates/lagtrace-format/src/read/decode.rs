//! Turns the bytes of a segment into records. `None` means that the bytes make no sense.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::layout::*;
use crate::*;

/// About 140 years in ticks. No sum of two times below it overflows, even in nanoseconds.
const MAX_TIME: u64 = (1 << 62) / TICK;

pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// The lengths of durations vary at random, so the usual ones are read without a branch.
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        const CONTINUES: u32 = 0x8080_8080;
        if let Some(&bytes) = self.0.first_chunk()
            && let word = u32::from_le_bytes(bytes)
            && let ends @ 1.. = !word & CONTINUES
        {
            self.0 = &self.0[ends.trailing_zeros() as usize / 8 + 1..];
            let digits = word & (ends ^ (ends - 1)) & !CONTINUES;
            let pairs = digits & 0x007f_007f | (digits & 0x7f00_7f00) >> 1;
            return Some((pairs & 0x3fff | pairs >> 16 << 14).into());
        }
        let (number, rest) = long_number(self.0)?;
        self.0 = rest;
        Some(number)
    }

    fn small(&mut self) -> Option<u32> {
        self.number()?.try_into().ok()
    }

    fn ticks(&mut self) -> Option<u64> {
        self.number().filter(|&ticks| ticks < MAX_TIME)
    }

    fn text(&mut self) -> Option<Cow<'a, str>> {
        let length =
            self.small().map(|bytes| bytes as usize).filter(|&bytes| bytes <= MAX_TEXT_BYTES)?;
        Some(String::from_utf8_lossy(self.0.split_off(..length)?))
    }

    /// The fields of a sized record.
    #[inline(always)]
    fn sized(&mut self) -> Option<Self> {
        let length =
            usize::try_from(self.number()?).ok().filter(|&bytes| bytes <= MAX_TEXT_BYTES)?;
        self.0.split_off(..length).map(Bytes)
    }

    #[inline(always)]
    fn one_of<T: Copy>(&mut self, table: &[T]) -> Option<T> {
        table.get(self.number()? as usize).copied()
    }

    fn maybe_one_of<T: Copy>(&mut self, table: &[T]) -> Option<Option<T>> {
        optional(table, self.number()?)
    }
}

/// The number that `bytes` begin with, and what follows it.
#[inline(never)]
fn long_number(mut bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let &byte = bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((number, bytes));
        }
    }
    None
}

/// Looks up a number that is 0 for nothing and otherwise counts from 1.
fn optional<T: Copy>(table: &[T], number: u64) -> Option<Option<T>> {
    match number.checked_sub(1) {
        Some(index) => table.get(index as usize).map(|&found| Some(found)),
        None => Some(None),
    }
}

#[derive(Clone, Copy)]
pub struct Header {
    pub version: u32,
    pub state: u32,
    pub committed: u64,
    pub dropped: u64,
}

impl Header {
    pub fn parse(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let half = |at: usize| bytes[at..].first_chunk().map(|&half| u32::from_le_bytes(half));
        let word = |at: usize| bytes[at..].first_chunk().map(|&word| u64::from_le_bytes(word));
        bytes.starts_with(MAGIC).then_some(Self {
            version: half(VERSION_AT)?,
            state: half(STATE_AT)?,
            committed: word(COMMITTED_AT)?,
            dropped: word(DROPPED_AT)?,
        })
    }
}

pub struct Preamble {
    pub info: LoopInfo,
    /// In ticks.
    pub time: u64,
    pub phase: Phase,
}

impl Preamble {
    pub const MAX_BYTES: usize = 5 * MAX_TEXT_BYTES + 2 * MAX_RECORD_BYTES;

    pub fn parse(bytes: &mut Bytes, version: u32) -> Option<Self> {
        let runtime = Runtime::numbered(bytes.number()?);
        let (pid, number, group) = (bytes.small()?, bytes.small()?, bytes.small()?);
        let started = bytes.number().filter(|&time| time / TICK < MAX_TIME)?;
        let (started_unix, time) = (bytes.number()?, bytes.ticks()?);
        let phase = Phase::numbered(bytes.number()?);
        let (thread, program) = (bytes.text()?.into(), bytes.text()?.into());
        let (directory, host) = (bytes.text()?.into(), bytes.text()?.into());
        let mut extras = if version == 1 { Bytes(&[0, 0]) } else { bytes.sized()? };
        let (instance, clock) = (extras.small()?, extras.small()?);
        let info = LoopInfo {
            runtime,
            pid,
            instance,
            number,
            group,
            clock,
            started,
            started_unix,
            thread,
            program,
            directory,
            host,
        };
        Some(Self { info, time, phase })
    }

    /// Moves its times onto the trace's clock. All of a segment's times count from them.
    pub fn shifted(mut self, nanoseconds: i64) -> Self {
        let shift = |ticks: u64| ticks.saturating_add_signed(nanoseconds / TICK as i64);
        self.time = shift(self.time).min(MAX_TIME - 1);
        let started = self.info.started;
        self.info.started = shift(started / TICK).min(MAX_TIME - 1) * TICK + started % TICK;
        self
    }
}

#[inline(always)]
fn offer(
    record: Record,
    limit: u64,
    names: &mut Names,
    visit: &mut impl FnMut(Record, &mut Names),
) -> Option<Option<Record>> {
    if record.at >= limit {
        return Some(Some(record));
    }
    visit(record, names);
    Some(None)
}

/// The same visitor as a function of its own, for the events that are too seldom to inline it for.
pub fn out_of_line(visit: &mut impl FnMut(Record, &mut Names)) -> impl FnMut(Record, &mut Names) {
    #[inline(never)]
    |record, names| visit(record, names)
}

/// The state that decoding one segment builds up.
#[derive(Default)]
pub struct Decoder {
    bases: Bases,
    texts: Vec<TextId>,
    sites: Vec<SiteId>,
    works: Vec<WorkId>,
    frames: Vec<StackId>,
    depths: Vec<usize>,
    /// Whether each frame, with all its callers, is the compiled code of a runtime.
    scaffolds: Vec<bool>,
    /// For the site that is defined next.
    defined: Option<(u32, u32)>,
    address: Option<Arc<Address>>,
    /// By a site's number, the functions into which it was inlined, innermost first.
    inlined_into: FxHashMap<u64, Vec<SiteId>>,
}

impl Decoder {
    pub fn starting_at(time: u64) -> Self {
        Self { bases: Bases::at(time), ..Self::default() }
    }

    pub fn time(&self) -> u64 {
        self.bases.time.min(MAX_TIME) * TICK
    }

    /// Decodes one record and visits it, unless it is a definition, or not before `limit`. The
    /// latter it gives back.
    ///
    /// Each frequent event has a call of its own. So the visitor is compiled for just that event,
    /// and the record never passes through memory.
    #[inline(always)]
    pub fn step(
        &mut self,
        bytes: &mut Bytes,
        limit: u64,
        names: &mut Names,
        visit: &mut impl FnMut(Record, &mut Names),
    ) -> Option<Option<Record>> {
        let tag = bytes.byte()?;
        if tag & tag::START != 0 {
            let (at, turn) = (self.advance(bytes)?, tag & tag::START_TURN != 0);
            let (work, ready) = self.start(tag, bytes)?;
            return offer(
                Record { at, turn, event: Event::Start { work, ready } },
                limit,
                names,
                visit,
            );
        }
        let turn = tag & tag::TURN != 0;
        if tag & tag::ENTER != 0 {
            let same_time = tag & tag::SAME_TIME != 0;
            let at = if same_time { self.bases.time * TICK } else { self.advance(bytes)? };
            let event = Event::Enter(Phase::numbered((tag & tag::PHASE_MASK).into()));
            return offer(Record { at, turn, event }, limit, names, visit);
        }
        if tag == tag::RESUMED {
            return offer(self.resumed(bytes)?, limit, names, &mut out_of_line(visit));
        }
        let tag = tag & !tag::TURN;
        if tag >= tag::SITE_DETAIL {
            let mut rest = Bytes(bytes.0);
            self.define(tag, &mut rest, names)?;
            *bytes = rest;
            return Some(None);
        }
        let at = self.advance(bytes)?;
        let record = |event| Record { at, turn, event };
        match tag {
            tag::END => offer(record(Event::End), limit, names, visit),
            tag::WAIT => offer(record(Event::Wait), limit, names, visit),
            tag::SPAN_ENTER => {
                offer(record(Event::SpanEnter(bytes.one_of(&self.sites)?)), limit, names, visit)
            }
            tag::SPAN_EXIT => offer(record(Event::SpanExit), limit, names, visit),
            tag::SERVING => {
                let request = self.optional_request(bytes.sized()?.number()?)?;
                offer(record(Event::Serving(request)), limit, names, visit)
            }
            _ => {
                let event = match tag {
                    tag::WEIGHTED_SAMPLE.. => {
                        self.sized_event(tag, at, &mut bytes.sized()?, names)?
                    }
                    _ => self.plain_event(tag, at, bytes)?,
                };
                offer(record(event), limit, names, &mut out_of_line(visit))
            }
        }
    }

    #[inline(always)]
    fn resumed(&mut self, bytes: &mut Bytes) -> Option<Record> {
        let tag = bytes.byte().filter(|tag| tag & tag::START != 0)?;
        let (at, turn) = (self.advance(bytes)?, tag & tag::START_TURN != 0);
        let (work, ready) = self.start(tag, bytes)?;
        Some(Record { at, turn, event: Event::Resumed { work, ready } })
    }

    #[inline(always)]
    fn advance(&mut self, bytes: &mut Bytes) -> Option<u64> {
        self.bases.time = self.bases.time.saturating_add(bytes.number()?);
        (self.bases.time < MAX_TIME).then(|| self.bases.time * TICK)
    }

    #[inline(always)]
    fn start(&mut self, tag: u8, bytes: &mut Bytes) -> Option<(WorkId, Ready)> {
        let work = match tag & tag::WORK_FOLLOWS {
            tag::WORK_FOLLOWS => bytes.one_of(&self.works)?,
            short => *self.works.get(usize::from(short))?,
        };
        let readiness = tag & tag::READY_MASK;
        if readiness == 0 {
            return Some((work, Ready::Unknown));
        }
        self.bases.ready = unzigzag(self.bases.ready, bytes.number()?);
        let time = self.bases.ready.min(MAX_TIME) * TICK;
        if readiness == tag::READY_TIMER {
            self.bases.period = unpack_period(bytes.number()?).min(MAX_TIME * TICK);
        }
        let ready = match readiness {
            tag::READY_SINCE => Ready::Since(time),
            _ => Ready::Timer { deadline: time, period: self.bases.period },
        };
        Some((work, ready))
    }

    #[inline(always)]
    fn plain_event(&mut self, tag: u8, at: u64, bytes: &mut Bytes) -> Option<Event> {
        Some(match tag {
            tag::FINISH => Event::Finish,
            tag::GC_START => Event::GcStart,
            tag::GC_END => Event::GcEnd,
            tag::JOB => {
                let work = bytes.one_of(&self.works)?;
                let finished = at.checked_sub(bytes.ticks()? * TICK)?;
                let started = finished.checked_sub(bytes.ticks()? * TICK)?;
                let queued = started.checked_sub(bytes.ticks()? * TICK)?;
                Event::Job { work, queued, started, finished }
            }
            tag::USAGE => {
                let Bases { cpu, runnable, .. } = &mut self.bases;
                *cpu = cpu.checked_add(bytes.number()?)?;
                *runnable = runnable.checked_add(bytes.number()?)?;
                Event::Usage {
                    cpu: cpu.checked_mul(MICROSECOND)?,
                    runnable: runnable.checked_mul(MICROSECOND)?,
                }
            }
            tag::SAMPLE => self.sample(bytes.number()?, 0, None)?,
            tag::PAUSED => Event::Paused(bytes.ticks()? * TICK),
            tag::CAVEAT => Event::Caveat(bytes.one_of(&self.texts)?),
            tag::ALIVE => Event::Alive,
            _ => return None,
        })
    }

    /// An event that a later release has added still tells the time, as `Alive` does.
    #[inline(always)]
    fn sized_event(
        &mut self,
        tag: u8,
        at: u64,
        fields: &mut Bytes,
        names: &mut Names,
    ) -> Option<Event> {
        Some(match tag {
            tag::WEIGHTED_SAMPLE => {
                let (stack, weight) = (fields.number()?, u64::from(fields.small()?));
                let request = self.optional_request(fields.number()?)?;
                self.sample(stack, weight * MICROSECOND, request)?
            }
            tag::SEEN => Event::Seen(self.request(fields.number()?)?),
            tag::REQUEST => {
                let (id, route) = (self.request(fields.number()?)?, fields.one_of(&self.texts)?);
                let ended = at.checked_sub(fields.ticks()? * TICK)?;
                let arrived = ended.saturating_sub(fields.ticks()? * TICK);
                let ending = fields.number()?;
                let status = (ending >> OUTCOME_BITS).try_into().ok()?;
                match Outcome::ALL.get((ending % (1 << OUTCOME_BITS)) as usize) {
                    Some(&outcome) => {
                        Event::Request(Request { id, route, arrived, ended, status, outcome })
                    }
                    None => Event::Routed { request: id, route },
                }
            }
            tag::RARE => self.rare_event(at, fields, names)?,
            _ => Event::Alive,
        })
    }

    #[cold]
    fn rare_event(&mut self, at: u64, fields: &mut Bytes, names: &mut Names) -> Option<Event> {
        Some(match fields.number()? {
            rare::ALLOCATION => {
                Event::Allocation { stack: fields.one_of(&self.frames)?, bytes: fields.number()? }
            }
            rare::SAMPLED_JOB => {
                let sites =
                    names.frames(Some(fields.one_of(&self.frames)?)).map(|site| &names[site]);
                let site = sites.min_by_key(|site| site.origin)?.clone();
                let (work, started) =
                    (names.work(crate::kind::BLOCKING, &site), at.checked_sub(fields.number()?)?);
                Event::Job { work, queued: started, started, finished: at }
            }
            rare::ROUTED => Event::Routed {
                request: RequestId::new(fields.small()?)?,
                route: fields.one_of(&self.texts)?,
            },
            rare::TRACE_ID => {
                let id = u128::from(fields.number()?) << 64 | u128::from(fields.number()?);
                Event::TraceId(id.to_be_bytes())
            }
            rare::THROTTLED => Event::Throttled { millicpus: fields.number()?.try_into().ok()? },
            rare::WALL_CLOCK => Event::WallClock(fields.number()?),
            _ => Event::Alive,
        })
    }

    fn sample(&self, stack: u64, weight: u64, request: Option<RequestId>) -> Option<Event> {
        let (stack, churning) = (optional(&self.frames, stack >> 1)?, stack & 1 == 1);
        Some(Event::Sample { stack, churning, weight, request })
    }

    #[inline(always)]
    fn request(&mut self, step: u64) -> Option<RequestId> {
        self.bases.request = unzigzag(self.bases.request, step);
        RequestId::new(self.bases.request.try_into().ok()?)
    }

    #[inline(always)]
    fn optional_request(&mut self, number: u64) -> Option<Option<RequestId>> {
        match number.checked_sub(1) {
            Some(step) => self.request(step).map(Some),
            None => Some(None),
        }
    }

    #[cold]
    fn define(&mut self, tag: u8, bytes: &mut Bytes, names: &mut Names) -> Option<()> {
        match tag {
            tag::TEXT => self.texts.push(names.text(&bytes.text()?)),
            tag::SITE_DETAIL => {
                let mut fields = bytes.sized()?;
                self.defined =
                    Some((fields.small()?, fields.small()?)).filter(|&(line, _)| line > 0);
                let (build_id, offset) = (fields.maybe_one_of(&self.texts)?, fields.number()?);
                self.address =
                    build_id.map(|id| Arc::new(Address { offset, build_id: names[id].clone() }));
            }
            tag::SITE => self.define_site(bytes, names)?,
            tag::WORK => {
                let (kind, site) = (bytes.one_of(&self.texts)?, bytes.one_of(&self.sites)?);
                self.works.push(names.recorded_work(kind, site));
            }
            tag::FRAME => self.define_frame(bytes, names)?,
            _ => _ = bytes.sized()?,
        }
        Some(())
    }

    fn define_site(&mut self, bytes: &mut Bytes, names: &mut Names) -> Option<()> {
        let site = Site {
            function: bytes.maybe_one_of(&self.texts)?.map(|id| names[id].clone()),
            file: bytes.maybe_one_of(&self.texts)?.map(|id| names[id].clone()),
            line: Some(bytes.small()?).filter(|&line| line > 0),
            column: Some(bytes.small()?).filter(|&column| column > 0),
            defined: self.defined.take(),
            origin: Origin::ALL.get(bytes.number()? as usize).copied().unwrap_or_default(),
            stamp: Some(FileStamp(bytes.number()?)).filter(|stamp| stamp.0 > 0),
            address: self.address.take(),
        };
        let id = match names.expanded(&site).split_first() {
            Some((&innermost, callers)) => {
                self.inlined_into.insert(self.sites.len() as u64, callers.to_vec());
                innermost
            }
            None => names.recorded_site(site),
        };
        self.sites.push(id);
        Some(())
    }

    fn define_frame(&mut self, bytes: &mut Bytes, names: &mut Names) -> Option<()> {
        let (caller, site) = (bytes.number()?, bytes.number()?);
        let depth = optional(&self.depths, caller)?.unwrap_or(0) + 1;
        if depth > MAX_STACK_DEPTH {
            return None;
        }
        let mut stack = optional(&self.frames, caller)?;
        let inlined_into = self.inlined_into.get(&site);
        // Compiled code begins each stack with the same frames of the runtime. They are kept only
        // in a stack that has no others.
        let mut is_scaffold =
            inlined_into.is_some() && optional(&self.scaffolds, caller)?.unwrap_or(true);
        for &site in
            inlined_into.into_iter().flatten().rev().chain([self.sites.get(site as usize)?])
        {
            let Site { origin, file, .. } = &names[site];
            if inlined_into.is_some() && file.as_deref().is_some_and(crate::cargo::dispatches) {
                (stack, is_scaffold) = (None, true);
            }
            if is_scaffold && *origin != Origin::Runtime {
                (stack, is_scaffold) = (None, false);
            }
            stack = Some(names.frame(stack, site));
        }
        self.frames.push(stack?);
        self.scaffolds.push(is_scaffold);
        self.depths.push(depth);
        Some(())
    }
}
