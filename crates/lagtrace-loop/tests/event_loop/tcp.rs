//! Real sockets on loopback.

use std::cell::Cell;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::rc::Rc;
use std::thread;

use lagtrace_loop::{Loop, Received, Stream};

use crate::{Log, any_port, ms, real_loop};

/// More than the system buffers for one connection.
const LARGE: usize = 24 << 20;

/// Accepts one connection and stops listening.
fn accept_one(ev: &Loop, serve: impl FnOnce(&Loop, Stream) + 'static) -> SocketAddr {
    let own = Rc::new(Cell::new(None::<lagtrace_loop::Listener>));
    let mut serve = Some((serve, own.clone()));
    let listener = ev.listen(any_port(), move |ev, stream| {
        let (serve, own) = serve.take().unwrap();
        own.get().unwrap().close(ev);
        serve(ev, stream.unwrap());
    });
    own.set(Some(listener.unwrap()));
    own.get().unwrap().local_addr(ev).unwrap()
}

/// A connected stream on the loop, and the other end of it.
fn pair(ev: &Loop) -> (Stream, TcpStream) {
    let listener = TcpListener::bind(any_port()).unwrap();
    let stream = ev.connect(listener.local_addr().unwrap(), |_, result| result.unwrap());
    ev.run().unwrap();
    (stream, listener.accept().unwrap().0)
}

#[test]
fn echoes_more_than_the_buffers_hold() {
    let ev = real_loop();
    let address = accept_one(&ev, |ev, stream| {
        stream.read(ev, move |ev, received| match received {
            Received::Data(bytes) => {
                assert_eq!(stream.unsent(ev), 0, "a paused stream was read");
                stream.pause(ev);
                stream.write(ev, bytes.to_vec(), move |ev, _| stream.resume(ev));
            }
            Received::End => stream.close(ev, |_| {}),
            Received::Error(error) => panic!("{error}"),
        });
    });
    let sent = (0..251).collect::<Vec<u8>>().repeat(LARGE / 251);
    let echoed = Rc::new(std::cell::RefCell::new(Vec::new()));
    let client = ev.connect(address, |_, result| result.unwrap());
    client.write(&ev, sent.clone(), |_, result| result.unwrap());
    client.shutdown(&ev, |_, result| result.unwrap());
    let sink = echoed.clone();
    client.read(&ev, move |ev, received| match received {
        Received::Data(bytes) => sink.borrow_mut().extend_from_slice(bytes),
        _ => client.close(ev, |_| {}),
    });
    ev.run().unwrap();
    assert!(*echoed.borrow() == sent);
}

#[test]
fn a_turn_goes_through_the_phases_in_order() {
    let (ev, log) = (real_loop(), Log::default());
    let (stream, mut peer) = pair(&ev);
    peer.write_all(b"x").unwrap();
    ev.set_timeout(ms(1), log.says("timers before the first turn"));
    thread::sleep(ms(20));

    let written = log.says("pending");
    stream.write(&ev, vec![1], move |ev, _| written(ev));
    let hooks = [ev.on_prepare(log.says("prepare")), ev.on_idle(log.says("idle"))];
    ev.set_immediate(log.says("check"));
    let inner = log.clone();
    stream.read(&ev, move |ev, _| {
        inner.push("poll");
        hooks.iter().for_each(|hook| hook.clear(ev));
        ev.set_timeout(ms(1), inner.says("timers"));
        let written = inner.says("pending again");
        stream.write(ev, vec![2], move |ev, _| written(ev));
        stream.close(ev, inner.says("close"));
    });
    ev.run().unwrap();
    log.is(&[
        "timers before the first turn",
        "pending",
        "idle",
        "prepare",
        "poll",
        "pending again",
        "check",
        "close",
        "timers",
    ]);
}

#[test]
fn data_and_end_that_arrive_together_are_both_read() {
    let (ev, log) = (real_loop(), Log::default());
    let (stream, mut peer) = pair(&ev);
    peer.write_all(b"hi").unwrap();
    peer.shutdown(Shutdown::Write).unwrap();
    let inner = log.clone();
    stream.read(&ev, move |_, received| inner.push(format!("{received:?}")));
    ev.run().unwrap();
    log.is(&["Data([104, 105])", "End"]);
}

#[test]
fn a_reset_reaches_the_reader_and_fails_later_writes() {
    let (ev, log) = (real_loop(), Log::default());
    let address = accept_one(&ev, |ev, stream| {
        stream.read(ev, move |ev, _| {
            stream.reset_on_close(ev).unwrap();
            stream.close(ev, |_| {});
        });
    });
    let client = ev.connect(address, |_, result| result.unwrap());
    client.write(&ev, vec![0], |_, result| result.unwrap());
    let inner = log.clone();
    client.read(&ev, move |ev, received| {
        let Received::Error(error) = received else { panic!("{received:?}") };
        inner.push(format!("{:?}", error.kind()));
        client.write(ev, vec![0], inner.outcome("write"));
    });
    ev.run().unwrap();
    log.is(&["ConnectionReset", "write: Err(BrokenPipe)"]);
}

#[test]
fn a_refused_connect_fails_the_writes_behind_it() {
    let (ev, log) = (real_loop(), Log::default());
    // The local port of a connection is ours, and nothing listens on it.
    let (open, _peer) = pair(&ev);
    let stream = ev.connect(open.local_addr(&ev).unwrap(), log.outcome("connect"));
    stream.write(&ev, vec![0], log.outcome("write"));
    ev.run().unwrap();
    log.is(&["connect: Err(ConnectionRefused)", "write: Err(BrokenPipe)"]);
}

#[test]
fn closing_cancels_unfinished_requests_first() {
    let (ev, log) = (real_loop(), Log::default());
    let (stream, _peer) = pair(&ev);
    stream.write(&ev, vec![0], log.outcome("small"));
    stream.write(&ev, vec![0; LARGE], log.outcome("large"));
    stream.shutdown(&ev, log.outcome("shutdown"));
    assert!((1..LARGE).contains(&stream.unsent(&ev)));
    assert_eq!(stream.try_write(&ev, b"must not overtake").unwrap(), 0);
    stream.close(&ev, log.says("closed"));
    stream.write(&ev, vec![0], log.outcome("too late"));
    ev.run().unwrap();
    log.is(&[
        "small: Ok(())",
        "too late: Err(NotConnected)",
        "large: Err(Interrupted)",
        "shutdown: Err(Interrupted)",
        "closed",
    ]);
    assert_eq!(stream.peer_addr(&ev).unwrap_err().kind(), ErrorKind::NotConnected);
}

#[test]
fn the_stream_closed_last_calls_back_first() {
    let (ev, log) = (real_loop(), Log::default());
    let (first, second) = (pair(&ev), pair(&ev));
    first.0.close(&ev, log.says("first"));
    second.0.close(&ev, log.says("second"));
    ev.run().unwrap();
    log.is(&["second", "first"]);
}

#[test]
fn only_a_referenced_stream_that_reads_keeps_the_loop_alive() {
    let ev = real_loop();
    let (stream, _peer) = pair(&ev);
    assert!(!ev.is_alive());
    stream.read(&ev, |_, _| {});
    assert!(ev.is_alive());
    stream.pause(&ev);
    assert!(!ev.is_alive());
    stream.resume(&ev);
    stream.set_ref(&ev, false);
    assert!(!ev.is_alive());
    stream.write(&ev, vec![0; LARGE], |_, _| {});
    assert!(ev.is_alive());
}

#[test]
fn a_sender_that_is_always_ahead_does_not_starve_the_loop() {
    let ev = real_loop();
    let (stream, mut peer) = pair(&ev);
    // Each read is made good before the next, so the socket never runs dry.
    peer.set_nonblocking(true).unwrap();
    let mut top_up = move || while peer.write(&[0; 64 << 10]).is_ok() {};
    top_up();
    let turns = Rc::new(std::cell::RefCell::new(Vec::new()));
    let seen = turns.clone();
    stream.read(&ev, move |ev, _| {
        top_up();
        seen.borrow_mut().push(ev.turns());
        if seen.borrow().len() == 500 {
            stream.close(ev, |_| {});
        }
    });
    ev.run().unwrap();
    let most_in_a_turn = turns.borrow().chunk_by(u64::eq).map(<[_]>::len).max();
    // A small receive window, which is the system's choice, ends a turn's reads sooner.
    assert!(matches!(most_in_a_turn, Some(..=32)), "{most_in_a_turn:?}");
}

#[test]
fn every_waiting_connection_is_accepted() {
    let ev = real_loop();
    let mut accepted = 0;
    let listener = ev.listen(any_port(), move |ev, stream| {
        let stream = stream.unwrap();
        assert_eq!(stream.try_write(ev, b"hello").unwrap(), 5);
        stream.close(ev, |_| {});
        accepted += 1;
        if accepted == 50 {
            ev.stop();
        }
    });
    let address = listener.unwrap().local_addr(&ev).unwrap();
    let clients: Vec<_> = (0..50).map(|_| TcpStream::connect(address).unwrap()).collect();
    ev.run().unwrap();
    for mut client in clients {
        let mut reply = String::new();
        client.read_to_string(&mut reply).unwrap();
        assert_eq!(reply, "hello");
    }
}

#[test]
fn a_port_in_use_is_an_error() {
    let taken = TcpListener::bind(any_port()).unwrap();
    let error = real_loop().listen(taken.local_addr().unwrap(), |_, _| {}).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
}

#[test]
#[cfg(unix)]
fn a_listener_outlives_running_out_of_descriptors() {
    if !crate::is_alone("ulimit -n 64") {
        return;
    }
    let (ev, log) = (real_loop(), Log::default());
    let inner = log.clone();
    let listener = ev.listen(any_port(), move |ev, stream| {
        inner.push(format!("{:?}", stream.map(drop).map_err(|error| error.raw_os_error())));
        ev.stop();
    });
    let address = listener.unwrap().local_addr(&ev).unwrap();

    let mut turned_away = TcpStream::connect(address).unwrap();
    let hoard: Vec<_> = std::iter::from_fn(|| std::fs::File::open("/").ok()).collect();
    ev.run().unwrap();
    assert_eq!(turned_away.read(&mut [0]).unwrap(), 0);

    drop(hoard);
    let _served = TcpStream::connect(address).unwrap();
    ev.run().unwrap();
    log.is(&["Err(Some(24))", "Ok(())"]);
}

#[test]
#[cfg(target_os = "linux")]
fn what_an_immediate_sends_is_read_before_the_next_immediate() {
    fn send(ev: &Loop, mut peer: TcpStream, log: Log, left: u32) {
        peer.write_all(b"x").unwrap();
        ev.set_immediate(move |ev| {
            log.is(&["read"]);
            if left > 0 { send(ev, peer, log, left - 1) } else { ev.stop() }
        });
    }
    let (ev, log) = (real_loop(), Log::default());
    let (stream, peer) = pair(&ev);
    peer.set_nodelay(true).unwrap();
    let inner = log.clone();
    stream.read(&ev, move |_, _| inner.push("read"));
    send(&ev, peer, log, 20);
    ev.run().unwrap();
}
