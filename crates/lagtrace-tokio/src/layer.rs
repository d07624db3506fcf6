//! Writes `tracing` spans into the trace.

use std::cell::RefCell;

use lagtrace_recorder::{Origin, Recorder, Site, SiteId};
use rustc_hash::FxHashMap;
use tracing::callsite::Identifier;
use tracing::level_filters::LevelFilter;
use tracing::span::Id;
use tracing::subscriber::Interest;
use tracing::{Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Filter, Layer};
use tracing_subscriber::registry::LookupSpan;

thread_local! {
    /// The spans that the trace has this thread in, outermost first.
    static ENTERED: RefCell<Vec<(Id, SiteId)>> = const { RefCell::new(Vec::new()) };
}

/// A layer that records the spans in your own code, at every level.
///
/// It enables no span of a dependency, no event, and nothing at all unless the program is being
/// recorded. Other layers see what they saw without it. For another choice of spans, put your
/// own filter on [`SpanLayer`].
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(lagtrace_tokio::layer()).init();
/// ```
pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> + Send + Sync {
    SpanLayer.with_filter(UserSpans)
}

/// Records each span that it is shown, on the loop of the thread that enters the span. That may
/// be a Tokio worker or lagtrace's own loop.
///
/// It keeps a span's name and place, never its fields.
///
/// ```
/// use tracing_subscriber::{filter::LevelFilter, prelude::*};
///
/// let layer = lagtrace_tokio::SpanLayer.with_filter(LevelFilter::INFO);
/// tracing_subscriber::registry().with(layer).init();
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct SpanLayer;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for SpanLayer {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(recorder) = Recorder::current() else { return };
        // The built-in loop's own spans would repeat what its trace has already.
        let is_news = |metadata: &&Metadata| metadata.target() != "lagtrace_loop";
        let Some(metadata) = context.metadata(id).filter(is_news) else { return };
        let site = recorder.site_cached(std::ptr::from_ref(metadata).addr(), || site_of(metadata));
        if ENTERED.try_with(|entered| entered.borrow_mut().push((id.clone(), site))).is_ok() {
            recorder.span_enter(recorder.now(), site);
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        let _ = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let Some(depth) = entered.iter().rposition(|(entered, _)| entered == id) else {
                return;
            };
            entered.remove(depth);
            let Some(recorder) = Recorder::current() else { return };
            // Spans may be left in any order, but in the trace they nest.
            let (now, inner) = (recorder.now(), &entered[depth..]);
            (0..=inner.len()).for_each(|_| recorder.span_exit(now));
            inner.iter().for_each(|&(_, site)| recorder.span_enter(now, site));
        });
    }
}

fn site_of(metadata: &Metadata<'_>) -> Site {
    let place = metadata.file().map(|file| Site::at(file, metadata.line().unwrap_or(0)));
    Site { origin: origin_of(metadata), ..place.unwrap_or_default().named(metadata.name()) }
}

fn origin_of(metadata: &Metadata<'_>) -> Origin {
    metadata.file().map_or(Origin::User, lagtrace_recorder::format::cargo::origin_of)
}

struct UserSpans;

impl UserSpans {
    fn wants(metadata: &Metadata<'_>) -> bool {
        metadata.is_span()
            && lagtrace_recorder::folder_from_env().is_some()
            && origin_of(metadata) == Origin::User
    }
}

impl<S> Filter<S> for UserSpans {
    /// This is asked for each span whenever another layer disagrees, and judging a path is slow.
    fn enabled(&self, metadata: &Metadata<'_>, _: &Context<'_, S>) -> bool {
        thread_local! {
            static VERDICTS: RefCell<FxHashMap<Identifier, bool>> = RefCell::default();
        }
        let verdict = |verdicts: &RefCell<FxHashMap<_, _>>| {
            *verdicts
                .borrow_mut()
                .entry(metadata.callsite())
                .or_insert_with(|| Self::wants(metadata))
        };
        metadata.is_span() && VERDICTS.try_with(verdict).unwrap_or(false)
    }

    fn callsite_enabled(&self, metadata: &'static Metadata<'static>) -> Interest {
        if Self::wants(metadata) { Interest::always() } else { Interest::never() }
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(if lagtrace_recorder::folder_from_env().is_some() {
            LevelFilter::TRACE
        } else {
            LevelFilter::OFF
        })
    }
}
