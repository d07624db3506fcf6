-- A mixed load for wrk, with one connection for each thread. It writes each reply's route and
-- milliseconds to the file `latencies`, because wrk's own percentiles are of all routes together.
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int, long *);")
local clock = ffi.new("long[2]")
local function now()
  ffi.C.clock_gettime(1, clock)
  return tonumber(clock[0]) * 1e3 + tonumber(clock[1]) / 1e6
end

local threads = 0
function setup(thread)
  threads = threads + 1
  thread:set("number", threads)
end

local login = '{"name":"ada","password":"guess"}'
local kinds = {
  { route = "POST /login", pause = 900, make = function()
    return wrk.format("POST", "/login", { ["Content-Type"] = "application/json" }, login)
  end },
  { route = "GET /orders", pause = 900, make = function() return wrk.format("GET", "/orders") end },
  { route = "GET /health", pause = 50, make = function() return wrk.format("GET", "/health") end },
  { route = "GET /products/:id", pause = 50, make = function()
    return wrk.format("GET", "/products/" .. math.random(10000))
  end },
}
local kind, sent, log

function init()
  kind = kinds[math.min(number, #kinds)]
  math.randomseed(number)
  log = io.open("latencies", "a")
  log:setvbuf("line")
end

function delay()
  return math.random(2 * kind.pause)
end

function request()
  sent = now()
  return kind.make()
end

function response()
  log:write(string.format("%s\t%.3f\n", kind.route, now() - sent))
end
