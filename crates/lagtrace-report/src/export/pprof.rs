//! pprof's gzipped protocol buffer, with the sample types `time` and `delay`.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use lagtrace_analysis::{Frame, LoopProfile, Profile, Weight};
use lagtrace_format::Site;
use prost::Message;
use rustc_hash::FxHashMap;

use crate::text::{Naming, printable, route_before};
use crate::warnings;

/// Messages that follow one another are read as one, so samples are written this many at a time.
const BATCH: usize = 256;
const MAPPING_ID: u64 = 1;

/// Writes the profile. Viewers open it on the sample type `default`.
pub fn write(profile: &Profile, default: Weight, out: &mut dyn Write) -> io::Result<()> {
    let mut encoder = Encoder {
        out: GzEncoder::new(out, Compression::fast()),
        batch: proto::Profile::default(),
        strings: FxHashMap::default(),
        functions: FxHashMap::default(),
        locations: FxHashMap::default(),
    };
    encoder.describe(profile, default);
    profile.loops.iter().try_for_each(|on| encoder.add_loop(on))?;
    encoder.flush()?;
    encoder.out.finish().map(drop)
}

struct Encoder<'a> {
    out: GzEncoder<&'a mut dyn Write>,
    /// What has not been written yet.
    batch: proto::Profile,
    strings: FxHashMap<String, i64>,
    /// By name and file.
    functions: FxHashMap<(i64, i64), u64>,
    /// By function and line.
    locations: FxHashMap<(u64, i64), u64>,
}

impl Encoder<'_> {
    fn describe(&mut self, profile: &Profile, default: Weight) {
        // The first string has to be the empty one.
        let [_, time, delay, unit] =
            ["", "time", "delay", "nanoseconds"].map(|text| self.string(text));
        self.batch.sample_type = [time, delay].map(|name| proto::ValueType { name, unit }).into();
        self.batch.default_sample_type = if default == Weight::Time { time } else { delay };
        self.batch.comment = warnings(profile).iter().map(|warning| self.string(warning)).collect();
        self.batch.duration_nanos = signed(profile.end());
        let started = profile.loops.iter().map(|on| on.info.started_unix).min();
        self.batch.time_nanos = signed(started.unwrap_or(0));
        // Tells pprof that there is no binary to look for symbols in.
        self.batch.mapping.push(proto::Mapping {
            id: MAPPING_ID,
            has_functions: true,
            has_filenames: true,
            has_line_numbers: true,
        });
    }

    fn add_loop(&mut self, on: &LoopProfile) -> io::Result<()> {
        let root = self.location(&on.label(), &Site::default());
        let labels = [
            ("pid", &on.info.pid.to_string()),
            ("thread", &on.info.thread),
            ("host", &on.info.host),
        ];
        let labels: Vec<_> = (labels.into_iter().filter(|(_, value)| !value.is_empty()))
            .map(|(key, value)| proto::Label { key: self.string(key), text: self.string(value) })
            .collect();
        let mut located = FxHashMap::<*const Frame, u64>::default();
        let mut written = Ok(());
        on.flame.for_each_stack(|frames, time, delay| {
            if written.is_err() {
                return;
            }
            let (mut location_id, mut label) = (vec![root], labels.clone());
            for (depth, &frame) in frames.iter().enumerate() {
                if let Some(route) = route_before(frame, depth) {
                    location_id.push(self.location(&route, &Site::default()));
                    label.push(proto::Label {
                        key: self.string("route"),
                        text: self.string(&route),
                    });
                }
                location_id.push(*located.entry(frame).or_insert_with(|| self.locate(frame, on)));
            }
            location_id.reverse();
            let value = vec![signed(time), signed(delay)];
            self.batch.sample.push(proto::Sample { location_id, value, label });
            if self.batch.sample.len() == BATCH {
                written = self.flush();
            }
        });
        written
    }

    fn locate(&mut self, frame: &Frame, on: &LoopProfile) -> u64 {
        match frame {
            // The lines of one function are its locations, which is what `pprof -list` shows.
            Frame::Span(site) | Frame::Code(site) => match &site.function {
                Some(name) => self.location(name, site),
                None => self.location(&on.frame_label(frame), site),
            },
            Frame::Work(work) => self.location(&on.frame_label(frame), &work.site),
            Frame::Phase(_) | Frame::Pool => {
                self.location(&on.frame_label(frame), &Site::default())
            }
        }
    }

    fn location(&mut self, name: &str, site: &Site) -> u64 {
        let (name, filename) = (self.string(name), self.string(site.file.as_deref().unwrap_or("")));
        let id = self.functions.len() as u64 + 1;
        let function_id = *self.functions.entry((name, filename)).or_insert_with(|| {
            self.batch.function.push(proto::Function { id, name, filename });
            id
        });
        let (id, line) = (self.locations.len() as u64 + 1, site.line.unwrap_or(0).into());
        *self.locations.entry((function_id, line)).or_insert_with(|| {
            let line = vec![proto::Line { function_id, line }];
            self.batch.location.push(proto::Location { id, mapping_id: MAPPING_ID, line });
            id
        })
    }

    /// pprof prints names as they are, so they are made safe for a terminal here.
    fn string(&mut self, text: &str) -> i64 {
        let index = self.strings.len() as i64;
        *self.strings.entry(printable(text).into_owned()).or_insert_with_key(|text| {
            self.batch.string_table.push(text.clone());
            index
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&std::mem::take(&mut self.batch).encode_to_vec())
    }
}

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

/// The fields of pprof's `profile.proto` that are used here. Texts are indexes into `string_table`.
mod proto {
    use prost::Message;

    #[derive(Message)]
    pub struct Profile {
        #[prost(message, repeated, tag = "1")]
        pub sample_type: Vec<ValueType>,
        #[prost(message, repeated, tag = "2")]
        pub sample: Vec<Sample>,
        #[prost(message, repeated, tag = "3")]
        pub mapping: Vec<Mapping>,
        #[prost(message, repeated, tag = "4")]
        pub location: Vec<Location>,
        #[prost(message, repeated, tag = "5")]
        pub function: Vec<Function>,
        #[prost(string, repeated, tag = "6")]
        pub string_table: Vec<String>,
        #[prost(int64, tag = "9")]
        pub time_nanos: i64,
        #[prost(int64, tag = "10")]
        pub duration_nanos: i64,
        #[prost(int64, repeated, tag = "13")]
        pub comment: Vec<i64>,
        #[prost(int64, tag = "14")]
        pub default_sample_type: i64,
    }

    #[derive(Message)]
    pub struct ValueType {
        #[prost(int64, tag = "1")]
        pub name: i64,
        #[prost(int64, tag = "2")]
        pub unit: i64,
    }

    #[derive(Message)]
    pub struct Sample {
        /// Innermost first.
        #[prost(uint64, repeated, tag = "1")]
        pub location_id: Vec<u64>,
        #[prost(int64, repeated, tag = "2")]
        pub value: Vec<i64>,
        #[prost(message, repeated, tag = "3")]
        pub label: Vec<Label>,
    }

    #[derive(Clone, Message)]
    pub struct Label {
        #[prost(int64, tag = "1")]
        pub key: i64,
        #[prost(int64, tag = "2")]
        pub text: i64,
    }

    #[derive(Message)]
    pub struct Mapping {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(bool, tag = "7")]
        pub has_functions: bool,
        #[prost(bool, tag = "8")]
        pub has_filenames: bool,
        #[prost(bool, tag = "9")]
        pub has_line_numbers: bool,
    }

    #[derive(Message)]
    pub struct Location {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "2")]
        pub mapping_id: u64,
        #[prost(message, repeated, tag = "4")]
        pub line: Vec<Line>,
    }

    #[derive(Message)]
    pub struct Line {
        #[prost(uint64, tag = "1")]
        pub function_id: u64,
        #[prost(int64, tag = "2")]
        pub line: i64,
    }

    #[derive(Message)]
    pub struct Function {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(int64, tag = "2")]
        pub name: i64,
        #[prost(int64, tag = "4")]
        pub filename: i64,
    }
}
