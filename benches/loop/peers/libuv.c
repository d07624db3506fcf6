/* The workloads of src/workload.rs on libuv. A lateness run prints nanoseconds, one per line. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static long left;
static uv_idle_t idle;
static uv_tcp_t server;

static void on_idle(uv_idle_t *handle) {}
static void on_connection(uv_stream_t *listener, int status) {}

static void on_check(uv_check_t *check) {
  if (--left > 0) return;
  uv_check_stop(check);
  uv_idle_stop(&idle);
}

/* Node builds setImmediate this way: a check handle, and an idle handle so that poll does not wait. */
static void immediates(uv_loop_t *loop) {
  static uv_check_t check;
  uv_check_init(loop, &check);
  uv_check_start(&check, on_check);
  uv_idle_init(loop, &idle);
  uv_idle_start(&idle, on_idle);
}

static void listen_on_loopback(uv_loop_t *loop) {
  struct sockaddr_in address;
  uv_ip4_addr("127.0.0.1", 0, &address);
  uv_tcp_init(loop, &server);
  if (uv_tcp_bind(&server, (struct sockaddr *)&address, 0)) abort();
  if (uv_listen((uv_stream_t *)&server, 128, on_connection)) abort();
  uv_unref((uv_handle_t *)&server);
}

static void on_timer(uv_timer_t *timer) { left--; }

static void timers(uv_loop_t *loop, long durations) {
  uv_timer_t *all = malloc(left * sizeof *all);
  for (long i = 0; i < left; i++) {
    uv_timer_init(loop, &all[i]);
    uv_timer_start(&all[i], on_timer, 1 + i % durations, 0);
  }
}

static uint64_t armed;
static void on_late(uv_timer_t *timer);

static void arm(uv_timer_t *timer) {
  uv_update_time(timer->loop);
  armed = uv_hrtime();
  uv_timer_start(timer, on_late, 2, 0);
}

static void on_late(uv_timer_t *timer) {
  printf("%lld\n", (long long)(uv_hrtime() - armed) - 2000000);
  if (--left > 0) arm(timer);
}

int main(int argc, char **argv) {
  static uv_timer_t timer;
  uv_loop_t *loop = uv_default_loop();
  left = atol(argv[2]);
  if (!strcmp(argv[1], "listening") || !strcmp(argv[1], "polling")) listen_on_loopback(loop);
  if (!strcmp(argv[1], "timers")) {
    timers(loop, atol(argv[3]));
  } else if (!strcmp(argv[1], "lateness")) {
    uv_timer_init(loop, &timer);
    arm(&timer);
  } else {
    immediates(loop);
  }
  uv_run(loop, UV_RUN_DEFAULT);
  return left != 0;
}
