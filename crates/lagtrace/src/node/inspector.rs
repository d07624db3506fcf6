//! Starts the probe in a running Node, through its inspector.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::process::{Listener, Process};

/// A Node inside a native call opens its inspector, and answers it, only when the call is over.
const PATIENCE: Duration = Duration::from_secs(30);
/// Not even Ctrl-C cuts this much short, as the inspector would be left open.
const USUAL_WAIT: Duration = Duration::from_secs(1);

/// A connection to the inspector. Dropping it closes the inspector, if we were the ones to open it.
pub struct Inspector {
    socket: WebSocket<TcpStream>,
    was_open: bool,
    last_id: u64,
}

impl Inspector {
    /// Connects, only ever to a socket that the process itself owns.
    pub fn open(process: &Process, give_up: impl Fn() -> bool) -> Result<Self> {
        let (port, before) = (process.inspector_port(), process.listeners()?);
        let on_port = || before.iter().filter(|it| it.address.port() == port);
        let open = on_port().find(|it| it.is_own).map(|it| it.address);
        let address = match open {
            Some(address) => address,
            None if on_port().next().is_some() => {
                bail!("another process is using port {port}, which its inspector needs")
            }
            None => {
                process.open_inspector()?;
                wait_for_new(process, port, &before, give_up)?
            }
        };
        let socket = connect(address)
            .with_context(|| format!("cannot talk to the inspector at {address}"))?;
        Ok(Self { socket, was_open: open.is_some(), last_id: 0 })
    }

    /// Has the process record into `trace` until the socket `leash` is closed.
    pub fn start_probe(&mut self, loader: &str, trace: &Path, leash: &str) -> Result<()> {
        let major = self.evaluate("parseInt(process.versions.node)")?["value"].as_u64();
        ensure!(major >= Some(20), "the probe needs Node 20 or later");
        let loader = self.evaluate(&format!("require({})", serde_json::to_string(loader)?))?;
        let lists = self.timer_lists()?.map_or(json!({}), |id| json!({ "objectId": id }));
        let call = json!({
            "objectId": loader["objectId"],
            "functionDeclaration": "function (trace, leash, lists) { this.start({ trace, leash, lists }); }",
            "arguments": [{ "value": serde_json::to_value(trace)? }, { "value": leash }, lists],
            "silent": true,
        });
        self.call("Runtime.callFunctionOn", call).map(drop)
    }

    /// Node keeps the timers that are set in a variable that only a debugger can reach.
    fn timer_lists(&mut self) -> Result<Option<Value>> {
        let function = self.evaluate("require('timers').clearTimeout")?;
        let Some(scopes) = named(&self.properties(&function)?["internalProperties"], "[[Scopes]]")
        else {
            return Ok(None);
        };
        let Some(module) = named(&self.properties(&scopes)?["result"], "0") else {
            return Ok(None);
        };
        Ok(named(&self.properties(&module)?["result"], "timerListMap")
            .map(|it| it["objectId"].clone()))
    }

    fn properties(&mut self, object: &Value) -> Result<Value> {
        self.call(
            "Runtime.getProperties",
            json!({ "objectId": object["objectId"], "ownProperties": true }),
        )
    }

    fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let request =
            json!({ "expression": expression, "includeCommandLineAPI": true, "silent": true });
        Ok(self.call("Runtime.evaluate", request)?["result"].take())
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let request = json!({ "id": self.last_id, "method": method, "params": params });
        self.socket.send(Message::text(request.to_string()))?;
        loop {
            let message = self.socket.read().context("the inspector does not answer")?;
            let mut reply: Value = serde_json::from_slice(&message.into_data()).unwrap_or_default();
            if reply["id"] != self.last_id {
                continue;
            }
            let thrown = &reply["result"]["exceptionDetails"]["exception"]["description"];
            if let Some(failure) = thrown.as_str().or(reply["error"]["message"].as_str()) {
                bail!(
                    "{}",
                    failure
                        .lines()
                        .next()
                        .unwrap_or_default()
                        .trim_start_matches("Error: ")
                        .escape_debug()
                );
            }
            return Ok(reply["result"].take());
        }
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        if self.was_open {
            let _ = self.socket.close(None);
        } else {
            // An open inspector runs anyone's code. Closing it cuts off the answer.
            let _ = self.evaluate("require('inspector').close()");
        }
    }
}

fn named(properties: &Value, name: &str) -> Option<Value> {
    Some(properties.as_array()?.iter().find(|property| property["name"] == name)?["value"].clone())
}

/// The program may have changed `process.debugPort`, so in the end any new socket on loopback counts.
fn wait_for_new(
    process: &Process,
    port: u16,
    before: &[Listener],
    give_up: impl Fn() -> bool,
) -> Result<SocketAddr> {
    let asked = Instant::now();
    while asked.elapsed() < PATIENCE && !(asked.elapsed() > USUAL_WAIT && give_up()) {
        ensure!(process.is_alive(), "it has ended");
        let new = process
            .listeners()?
            .into_iter()
            .filter(|it| it.is_own && before.iter().all(|old| old.address != it.address));
        let may_be_any = port == 0 || asked.elapsed() > USUAL_WAIT;
        let likely = new
            .map(|it| it.address)
            .filter(|it| it.port() == port || (may_be_any && it.ip().is_loopback()));
        if let Some(address) = likely.max_by_key(|address| address.port() == port) {
            return Ok(address);
        }
        std::thread::sleep(Duration::from_millis(10).max(asked.elapsed() / 20));
    }
    bail!(
        "it has not opened its inspector. Either it handles SIGUSR1 itself, or it is stuck in a \
         native call, and will then open port {port} when that returns"
    )
}

fn connect(address: SocketAddr) -> Result<WebSocket<TcpStream>> {
    let dial = || -> std::io::Result<TcpStream> {
        let stream = TcpStream::connect_timeout(&address, PATIENCE)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_nodelay(true)?;
        Ok(stream)
    };
    // Only this list tells the secret path. The inspector keeps the connection open after it.
    let mut stream = dial()?;
    write!(stream, "GET /json/list HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
    let mut reader = std::io::BufReader::new(stream.take(1 << 20));
    std::io::BufRead::lines(&mut reader).map_while(Result::ok).find(|line| line.is_empty());
    let targets = serde_json::Deserializer::from_reader(reader).into_iter::<Value>().next();
    let id = targets.and_then(Result::ok).and_then(|it| Some(it[0]["id"].as_str()?.to_owned()));
    let url = format!("ws://localhost/{}", id.context("it is not Node's inspector")?);
    Ok(tungstenite::client(url, dial()?).map_err(|error| anyhow::anyhow!("{error}"))?.0)
}
