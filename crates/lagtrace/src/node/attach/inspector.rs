//! Talks to the inspector of a running Node.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::process::Process;

/// The inspector has a thread of its own, which answers unless the process is stopped.
const TIME_TO_GREET: Duration = Duration::from_secs(5);
const MAX_LIST_BYTES: u64 = 1 << 20;

/// Gives a `require` that the program has had no say in. `this` is `process`.
const MAKE_REQUIRE: &str = "function (from, fallback) {
    if (parseInt(this.versions.node) < 20) throw new Error('the probe needs Node 20 or later');
    const Module = this.getBuiltinModule ? this.getBuiltinModule('module')
        : this.mainModule ? this.mainModule.constructor : fallback('module');
    return Module.createRequire(from);
}";
const START_PROBE: &str = "function (loader, trace, lifeline, lists, process) {
    this(loader).start({ trace, lifeline, lists, process });
}";

/// Why there is no connection.
pub enum Refusal {
    /// Nothing answered, for now.
    Silence,
    /// What answered is not an inspector.
    Stranger,
    /// It does not tell its URL.
    Secret,
}

pub struct Inspector {
    socket: WebSocket<TcpStream>,
    last_id: u64,
}

impl Inspector {
    /// `address` is that of a socket which the process itself owns.
    pub fn connect(process: &Process, address: SocketAddr) -> Result<Self, Refusal> {
        let socket = match listed_id(address) {
            Ok(id) => upgrade(address, &id).ok_or(Refusal::Silence)?,
            Err(Refusal::Secret) => {
                process.find_uuid(|id| upgrade(address, id)).ok_or(Refusal::Secret)?
            }
            Err(refusal) => return Err(refusal),
        };
        // From here on the answers come from the main thread, whenever that is free.
        let _ = socket.get_ref().set_read_timeout(None);
        Ok(Self { socket, last_id: 0 })
    }

    /// Has the process record into `trace` until the socket `lifeline` is closed.
    pub fn start_probe(
        &mut self,
        loader: &str,
        trace: &Path,
        lifeline: &str,
        is_wanted: impl Fn() -> bool,
    ) -> Result<()> {
        let process = self.process()?;
        ensure!(is_wanted(), "lagtrace has ended");
        let fallback = self.evaluate("typeof require === 'function' && require")?;
        let require = self.call_on(&process, MAKE_REQUIRE, [text(loader), reference(&fallback)])?;
        // Node keeps the timers that are set in a variable that only a debugger can reach.
        let clear =
            self.call_on(&require, "function () { return this('timers').clearTimeout; }", [])?;
        let lists = self.variable_of(&clear, "timerListMap")?.unwrap_or_default();
        let trace = trace.to_str().context("the trace's path is not UTF-8")?;
        let arguments =
            [text(loader), text(trace), text(lifeline), reference(&lists), reference(&process)];
        self.call_on(&require, START_PROBE, arguments).map(drop)
    }

    /// Closes the inspector, and with it this connection.
    pub fn close(mut self) -> Result<()> {
        let closed = self
            .process()
            .and_then(|process| self.call_on(&process, "function () { this._debugEnd(); }", []));
        match closed {
            // The answer is cut off.
            Err(error) if !error.is::<tungstenite::Error>() => {
                Err(error.context("its inspector is still open"))
            }
            _ => Ok(()),
        }
    }

    /// The program may have put something else under the global name.
    fn process(&mut self) -> Result<Value> {
        let global = self.evaluate("typeof process._debugEnd === 'function' && process");
        match global {
            Ok(process) if process["objectId"].is_string() => return Ok(process),
            Err(error) if error.is::<tungstenite::Error>() => return Err(error),
            _ => {}
        }
        // Node's own modules have it as a variable. Either of these functions may have been wrapped.
        for name in ["queueMicrotask", "Buffer"] {
            let function = self.evaluate(name)?;
            if let Some(process) = self.variable_of(&function, "process")? {
                return Ok(process);
            }
        }
        bail!("it has hidden its `process` object")
    }

    /// A variable of the module in which `function` is defined.
    fn variable_of(&mut self, function: &Value, name: &str) -> Result<Option<Value>> {
        let mut found = function.clone();
        for (list, name) in
            [("internalProperties", "[[Scopes]]"), ("result", "0"), ("result", name)]
        {
            let request = json!({ "objectId": found["objectId"], "ownProperties": true });
            let properties = self.call("Runtime.getProperties", request)?;
            let mut properties = properties[list].as_array().into_iter().flatten();
            match properties.find(|property| property["name"] == name) {
                Some(property) => found = property["value"].clone(),
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let request =
            json!({ "expression": expression, "includeCommandLineAPI": true, "silent": true });
        Ok(self.call("Runtime.evaluate", request)?["result"].take())
    }

    fn call_on<const COUNT: usize>(
        &mut self,
        this: &Value,
        function: &str,
        arguments: [Value; COUNT],
    ) -> Result<Value> {
        let request = json!({
            "objectId": this["objectId"],
            "functionDeclaration": function,
            "arguments": &arguments[..],
            "silent": true,
        });
        Ok(self.call("Runtime.callFunctionOn", request)?["result"].take())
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
                let first_line = failure.lines().next().unwrap_or_default();
                bail!("{}", first_line.trim_start_matches("Error: "));
            }
            return Ok(reply["result"].take());
        }
    }
}

fn text(value: &str) -> Value {
    json!({ "value": value })
}

/// An argument for an object of the process's, or for undefined.
fn reference(object: &Value) -> Value {
    object.get("objectId").map_or(json!({}), |id| json!({ "objectId": id }))
}

fn dial(address: SocketAddr) -> Option<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, TIME_TO_GREET).ok()?;
    stream.set_read_timeout(Some(TIME_TO_GREET)).ok()?;
    stream.set_nodelay(true).ok()?;
    Some(stream)
}

/// The secret path of the inspector's URL.
fn listed_id(address: SocketAddr) -> Result<String, Refusal> {
    let mut stream = dial(address).ok_or(Refusal::Silence)?;
    let request = b"GET /json/list HTTP/1.1\r\nHost: localhost\r\n\r\n";
    stream.write_all(request).map_err(|_| Refusal::Silence)?;
    let mut reader = BufReader::new(stream.take(MAX_LIST_BYTES));
    let mut lines = (&mut reader).lines().map_while(Result::ok);
    // Node's own servers speak HTTP/1.1.
    match lines.next().ok_or(Refusal::Silence)?.as_str() {
        "HTTP/1.0 200 OK" => {}
        status if status.starts_with("HTTP/1.0 404") => return Err(Refusal::Secret),
        _ => return Err(Refusal::Stranger),
    }
    lines.find(|line| line.is_empty());
    // The inspector keeps the connection open after the list.
    match serde_json::Deserializer::from_reader(reader).into_iter::<Value>().next() {
        Some(Ok(targets)) => targets[0]["id"].as_str().map(str::to_owned).ok_or(Refusal::Stranger),
        _ => Err(Refusal::Silence),
    }
}

fn upgrade(address: SocketAddr, id: &str) -> Option<WebSocket<TcpStream>> {
    let (socket, _) = tungstenite::client(format!("ws://localhost/{id}"), dial(address)?).ok()?;
    Some(socket)
}
