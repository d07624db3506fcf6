//! Turns one event into bytes.

use super::mapping::RecordBytes;
use crate::layout::*;
use crate::{Event, Ready, RequestId};

/// `name` is the number, in this segment, of the name that the event carries.
#[inline(always)]
pub fn encode(
    out: &mut RecordBytes,
    bases: &mut Bases,
    at: u64,
    turn: bool,
    event: Event,
    name: u64,
) {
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
        Event::Paused(duration) => plain(tag::PAUSED, &[duration / TICK]),
        Event::Caveat(_) => plain(tag::CAVEAT, &[name]),
        Event::Alive | Event::Gap(_) => plain(tag::ALIVE, &[]),
        Event::Sample { stack, churning, weight, request } => {
            let stack = stack.map_or(0, |_| name + 1) << 1 | u64::from(churning);
            plain(tag::WEIGHTED_SAMPLE, &[]);
            out.sized(&[stack, weight / MICROSECOND, optional_request(bases, request)]);
        }
        Event::Serving(request) => {
            plain(tag::SERVING, &[]);
            out.sized(&[optional_request(bases, request)]);
        }
        Event::Seen(request) => {
            plain(tag::SEEN, &[]);
            out.sized(&[request_step(bases, request)]);
        }
        Event::Request(request) => {
            let ended = (request.ended / TICK).min(bases.time);
            let latency = ended.saturating_sub(request.arrived / TICK);
            let ending = u64::from(request.status) << OUTCOME_BITS | request.outcome as u64;
            plain(tag::REQUEST, &[]);
            out.sized(&[
                request_step(bases, request.id),
                name,
                bases.time - ended,
                latency,
                ending,
            ]);
        }
        Event::Allocation { bytes, .. } => {
            plain(tag::RARE, &[]);
            out.sized(&[rare::ALLOCATION, name, bytes]);
        }
        Event::SampledJob { ran, .. } => {
            plain(tag::RARE, &[]);
            out.sized(&[rare::SAMPLED_JOB, name, ran]);
        }
        Event::Routed { request, .. } => {
            plain(tag::RARE, &[]);
            out.sized(&[rare::ROUTED, request.get().into(), name]);
        }
        Event::TraceId(id) => {
            let id = u128::from_be_bytes(id);
            plain(tag::RARE, &[]);
            out.sized(&[rare::TRACE_ID, (id >> 64) as u64, id as u64]);
        }
        Event::Throttled { millicpus } => {
            plain(tag::RARE, &[]);
            out.sized(&[rare::THROTTLED, millicpus.into()]);
        }
        Event::WallClock(time) => {
            plain(tag::RARE, &[]);
            out.sized(&[rare::WALL_CLOCK, time]);
        }
    }
}

#[inline(always)]
fn request_step(bases: &mut Bases, request: RequestId) -> u64 {
    let number = request.get().into();
    zigzag(std::mem::replace(&mut bases.request, number), number)
}

#[inline(always)]
fn optional_request(bases: &mut Bases, request: Option<RequestId>) -> u64 {
    request.map_or(0, |request| request_step(bases, request) + 1)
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
