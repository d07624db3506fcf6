//! `binding('fs')`: one system call, given as `[name, ...arguments]`, made at once or on the pool.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::PathBuf;

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Array, ArrayBuffer, Exception, FromJs, IntoJs};
use rustix::fs::Access;

use super::trace::Work;
use crate::engine::Js;
use crate::library::bytes::Bytes;
use crate::library::errno;
use crate::library::files::{self, file};
use crate::quickjs::{Ctx, Function, Instance, Object, Result, Value};

pub fn define(js: Js, exports: &Object) -> Result<()> {
    let submit = move |Call(job), work: Instance<Work>, callback: Function| {
        let ev = js.event_loop();
        ev.with_work(work.0, || {
            ev.spawn_blocking(job, move |_, outcome| {
                _ = js.end_callback(callback.call::<_, ()>((outcome,)))
            });
        });
    };
    exports.set("call", Func::from(|Call(job)| job()))?;
    exports.set("submit", Func::from(submit))?;
    exports.set("constants", constants(exports.ctx())?)
}

/// A call whose arguments have been copied out of the engine, so that any thread can make it.
struct Call(Box<dyn FnOnce() -> Outcome + Send>);

impl FromJs<'static> for Call {
    fn from_js(ctx: &Ctx, value: Value) -> Result<Self> {
        let list = Array::from_js(ctx, value)?;
        // Each arm names the arguments, then the work to do with them and the form of its result.
        macro_rules! calls {
            ($($name:literal ($($argument:ident: $type:ty),*) => $form:expr, $work:expr;)*) => {
                match list.get::<String>(0)?.as_str() {
                    $($name => {
                        let List((_, $($argument),*)): List<(Value, $($type),*)> = list.into_value().get()?;
                        Ok(Self(Box::new(move || Outcome::of($work, $form))))
                    })*
                    name => Err(Exception::throw_internal(ctx, &format!("no file call is named {name}"))),
                }
            };
        }
        let nothing = |()| Outcome::Nothing;
        let stats = |facts| Outcome::Numbers(files::facts(facts));
        let name = |path: PathBuf| Outcome::Text(path.to_string_lossy().into_owned());
        let place = |position: i64| u64::try_from(position).ok();
        calls! {
            "access"(path: String, mode: i32) => nothing,
                rustix::fs::access(path, Access::from_bits_retain(mode as _)).map_err(io::Error::from);
            "chmod"(path: String, mode: u32) => nothing, fs::set_permissions(path, Permissions::from_mode(mode));
            "close"(fd: i32) => nothing, files::close(fd);
            "copyfile"(from: String, to: String, mode: u32) => nothing, files::copy(&from, &to, mode);
            "fchmod"(fd: i32, mode: u32) => nothing,
                file(fd).and_then(|file| file.set_permissions(Permissions::from_mode(mode)));
            "fdatasync"(fd: i32) => nothing, file(fd).and_then(|file| file.sync_data());
            "fstat"(fd: i32) => stats, file(fd).and_then(|file| file.metadata());
            "fsync"(fd: i32) => nothing, file(fd).and_then(|file| file.sync_all());
            "ftruncate"(fd: i32, length: u64) => nothing, file(fd).and_then(|file| file.set_len(length));
            "link"(from: String, to: String) => nothing, fs::hard_link(from, to);
            "lstat"(path: String) => stats, fs::symlink_metadata(path);
            "mkdir"(path: String, mode: u32) => nothing, DirBuilder::new().mode(mode).create(path);
            "mkdtemp"(template: String) => Outcome::Text, files::make_temporary_folder(&template);
            "open"(path: String, flags: u32, mode: u32) => |fd| Outcome::Number(fd as f64), files::open(&path, flags, mode);
            "read"(fd: i32, length: usize, position: i64) => Outcome::Bytes, files::read(fd, length, place(position));
            "readlink"(path: String) => name, fs::read_link(path);
            "realpath"(path: String) => name, fs::canonicalize(path);
            "rename"(from: String, to: String) => nothing, fs::rename(from, to);
            "rm"(path: String) => nothing, fs::remove_dir_all(path);
            "rmdir"(path: String) => nothing, fs::remove_dir(path);
            "scandir"(path: String) => Outcome::Entries, files::entries(&path);
            "stat"(path: String) => stats, fs::metadata(path);
            "symlink"(target: String, path: String) => nothing, symlink(target, path);
            "unlink"(path: String) => nothing, fs::remove_file(path);
            "utime"(path: String, accessed: f64, modified: f64) => nothing, files::set_times(&path, accessed, modified);
            "write"(fd: i32, bytes: Copied, position: i64) => |count| Outcome::Number(count as f64),
                files::write(fd, &bytes.0, place(position));
        }
    }
}

struct Copied(Vec<u8>);

impl FromJs<'static> for Copied {
    fn from_js(ctx: &Ctx, value: Value) -> Result<Self> {
        Ok(Self(Bytes::from_js(ctx, value)?.with(<[u8]>::to_vec)))
    }
}

/// A failure is a negative number.
enum Outcome {
    Nothing,
    Number(f64),
    Numbers(Vec<f64>),
    Text(String),
    Bytes(Vec<u8>),
    Entries(Vec<(String, libc::mode_t)>),
}

impl Outcome {
    fn of<T>(result: io::Result<T>, form: impl FnOnce(T) -> Self) -> Self {
        result.map_or_else(|error| Self::Number(errno::of(&error).into()), form)
    }
}

impl IntoJs<'static> for Outcome {
    fn into_js(self, ctx: &Ctx) -> Result<Value> {
        match self {
            Self::Nothing => ().into_js(ctx),
            Self::Number(number) => number.into_js(ctx),
            Self::Numbers(numbers) => numbers.into_js(ctx),
            Self::Text(text) => text.into_js(ctx),
            Self::Bytes(bytes) => ArrayBuffer::new_copy(ctx.clone(), bytes)?.into_js(ctx),
            Self::Entries(entries) => {
                entries.into_iter().map(List).collect::<Vec<_>>().into_js(ctx)
            }
        }
    }
}

fn constants(ctx: &Ctx) -> Result<Object> {
    let table = Object::new(ctx.clone())?;
    macro_rules! from_libc {
        ($($name:ident)*) => { $(table.set(stringify!($name), libc::$name)?;)* };
    }
    from_libc!(F_OK R_OK W_OK X_OK);
    from_libc!(O_RDONLY O_WRONLY O_RDWR O_CREAT O_EXCL O_NOCTTY O_TRUNC O_APPEND);
    from_libc!(O_DIRECTORY O_NOFOLLOW O_SYNC O_DSYNC O_NONBLOCK);
    from_libc!(S_IFMT S_IFREG S_IFDIR S_IFCHR S_IFBLK S_IFIFO S_IFLNK S_IFSOCK);
    from_libc!(S_IRWXU S_IRUSR S_IWUSR S_IXUSR S_IRWXG S_IRGRP S_IWGRP S_IXGRP S_IRWXO S_IROTH S_IWOTH S_IXOTH);
    table.set("COPYFILE_EXCL", files::COPYFILE_EXCL)?;
    Ok(table)
}
