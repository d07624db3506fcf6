//! Sets up each tool as its documentation says, on a runtime with one worker.

use anyhow::{Result, bail};
use tokio::task::JoinHandle;
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry;

use crate::workloads::{self, Spawner, Tokio, one_worker};

macro_rules! spawner {
    ($name:ident, $spawn:path) => {
        #[derive(Clone)]
        struct $name;

        impl Spawner for $name {
            fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
                $spawn(task)
            }
        }
    };
}

spawner!(Lagtrace, lagtrace_tokio::spawn);
#[cfg(feature = "peers")]
spawner!(Dial9, dial9::spawn);

#[cfg(feature = "peers")]
impl Spawner for tokio_metrics::TaskMonitor {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        tokio::spawn(self.instrument(task))
    }
}

/// Traces go to the working directory.
pub fn run(tool: &str, workload: &str, count: u64) -> Result<()> {
    let job = Job { workload, count };
    match tool {
        "bare" => {
            if workload == "spans" {
                registry().init();
            }
            job.on_tokio(Tokio)
        }
        "lagtrace" => job.on_lagtrace(Tokio),
        "lagtrace::spawn" => job.on_lagtrace(Lagtrace),
        "lagtrace::layer" => {
            registry().with(lagtrace_tokio::layer()).init();
            job.on_lagtrace(Tokio)
        }
        "tracing-flame" => {
            let (layer, _flush) = tracing_flame::FlameLayer::with_file("spans.folded")?;
            registry().with(layer).init();
            job.on_tokio(Tokio)
        }
        #[cfg(feature = "peers")]
        "dial9" => job.on_dial9(Tokio),
        #[cfg(feature = "peers")]
        "dial9::spawn" => job.on_dial9(Dial9),
        #[cfg(feature = "peers")]
        "tokio-metrics" => job.on_tokio(tokio_metrics::TaskMonitor::new()),
        #[cfg(feature = "console")]
        "console-subscriber" => {
            let console = console_subscriber::ConsoleLayer::builder();
            registry().with(console.server_addr(([127, 0, 0, 1], 0)).spawn()).init();
            job.on_tokio(Tokio)
        }
        _ => bail!("this build has no tool called {tool}"),
    }
}

struct Job<'a> {
    workload: &'a str,
    count: u64,
}

impl Job<'_> {
    fn on_tokio(self, spawner: impl Spawner) -> Result<()> {
        one_worker().build()?.block_on(workloads::run(spawner, self.workload, self.count))
    }

    fn on_lagtrace(self, spawner: impl Spawner) -> Result<()> {
        let mut builder = lagtrace_tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build()?;
        runtime.block_on(workloads::run(spawner, self.workload, self.count))
    }

    #[cfg(feature = "peers")]
    fn on_dial9(self, spawner: impl Spawner) -> Result<()> {
        use dial9::{Dial9HandleTokioExt, DiskBuffer, TokioAttachOptions};

        let buffer = DiskBuffer::builder().base_path("trace").max_total_size(1 << 30).build()?;
        let recorder = dial9::recorder(buffer).build();
        let options = TokioAttachOptions::builder().task_tracking_enabled(true).build();
        let runtime = recorder.handle().attach_tokio_runtime(one_worker(), options)?;
        let (workload, count) = (self.workload.to_owned(), self.count);
        // dial9's `spawn` records only when it is called on one of the runtime's threads.
        let work = runtime.spawn(async move { workloads::run(spawner, &workload, count).await });
        runtime.block_on(work)??;
        drop(runtime);
        recorder.graceful_shutdown(std::time::Duration::from_secs(10));
        Ok(())
    }
}
