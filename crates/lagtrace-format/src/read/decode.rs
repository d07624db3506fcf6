//! Turns the bytes of a segment into records. `None` means that the bytes make no sense.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bytes::{Bytes, MAX_TIME, optional};
use crate::layout::*;
use crate::names::RecordedSite;
use crate::*;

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
    defined: (u32, u32),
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
                self.defined = (fields.small()?, fields.small()?);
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
        let recorded = RecordedSite {
            function: bytes.maybe_one_of(&self.texts)?,
            file: bytes.maybe_one_of(&self.texts)?,
            line: bytes.small()?,
            column: bytes.small()?,
            defined: std::mem::take(&mut self.defined),
            origin: Origin::ALL.get(bytes.number()? as usize).copied().unwrap_or_default(),
            stamp: bytes.number()?,
        };
        let Some(address) = self.address.take() else {
            self.sites.push(names.recorded_site(recorded));
            return Some(());
        };
        let site = names.spelled_out(recorded, Some(address));
        let id = match names.expanded(&site).split_first() {
            Some((&innermost, callers)) => {
                self.inlined_into.insert(self.sites.len() as u64, callers.to_vec());
                innermost
            }
            None => names.renamed_site(site),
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
