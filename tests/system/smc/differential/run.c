// SPDX-License-Identifier: GPL-2.0
/*
 * Taking a step, and telling when the network is at rest without a guess at how
 * long that takes.
 *
 * A transport keeps a spare connection, its fence, which shares the queues of
 * those under test. A round trip on it proves that all that was sent before has
 * been dealt with. TCP is at rest once a round changes nothing and all is
 * acknowledged. SMC also has work that runs elsewhere, so it is given time to
 * reach the state that TCP had. A slow machine thus makes a run longer, and
 * never makes it fail.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/sockios.h>

#include "differential.h"

double patience = 30;

static const int watched_signals[] = { SIGPIPE, SIGURG, SIGIO, 0 };
static sigset_t caught;

static void *run_job(void *arg)
{
	struct end *end = arg;

	end->tid = gettid();
	make_call(end, end->job, end->job_result);
	end->finished = true;
	return NULL;
}

static bool is_asleep(const struct end *end)
{
	char text[TEXT_MAX] = "";
	int fd;

	snprintf(text, sizeof(text), "/proc/self/task/%d/stat", end->tid);
	fd = open(text, O_RDONLY);
	if (fd < 0)
		return false;
	if (read(fd, text, sizeof(text) - 1) < 0)
		*text = 0;
	close(fd);
	return strstr(text, ") S ");
}

static void await_jobs(void)
{
	for (const char *name = END_NAMES; *name; name++) {
		struct end *end = end_named(*name);

		while (end->busy && !end->finished && !is_asleep(end))
			usleep(200);
	}
}

static void pass_fence(void)
{
	char byte = 0;

	for (int from = 0; from < 2; from++)
		if (write(transport->fence[from], &byte, 1) != 1 ||
		    read(transport->fence[!from], &byte, 1) != 1)
			err(2, "the fence of %s", transport->name);
	await_jobs();
}

static int ask(const struct end *end, int request)
{
	int value;

	return ioctl(end->fd, request, &value) ? -errno : value;
}

static short events_of(const struct end *end)
{
	struct pollfd one = { end->fd, ~0, 0 };

	poll(&one, 1, 0);
	return one.revents;
}

/* Returns whether all that it has sent is acknowledged, or never will be. */
static bool describe_end(struct end *end, const struct end *actor, char *state)
{
	static const char * const names[] = {
		"in", "pri", "out", "err", "hup", "nval", "rdnorm", "rdband", "wrnorm", "wrband",
		"msg", "", "", "rdhup",
	};
	short events = events_of(end), shown = events;
	struct epoll_event event;

	/* These go with another, and are shown only if they do not. */
	shown ^= (events & POLLIN ? POLLRDNORM : 0) | (events & POLLOUT ? POLLWRNORM : 0);
	for (size_t bit = 0; bit < sizeof(names) / sizeof(*names); bit++)
		if (shown & 1 << bit)
			append(state, " %s", names[bit]);

	end->woken |= epoll_wait(end->epoll, &event, 1, 0) > 0;
	if (events & ~end->events && end->events && end != actor && !end->woken)
		append(state, " unwoken");
	if (!end->stuffed && ask(end, SIOCINQ))
		append(state, " unread=%d", ask(end, SIOCINQ));
	if (ask(end, SIOCATMARK))
		append(state, " mark");
	if (end->busy)
		append(state, end->finished ? " returned %s" : " blocked", end->job_result);
	return end->stuffed || events & POLLHUP || ask(end, SIOCOUTQ) <= 0;
}

static bool describe(const struct end *actor, char *state)
{
	bool acknowledged = true;
	sigset_t pending;

	*state = 0;
	for (const char *name = END_NAMES; *name; name++) {
		if (end_named(*name)->fd < 0)
			continue;
		append(state, " [%c", *name);
		acknowledged &= describe_end(end_named(*name), actor, state);
		append(state, "]");
	}

	sigpending(&pending);
	for (const int *number = watched_signals; *number; number++) {
		if (sigismember(&pending, *number)) {
			sigset_t one = {};

			sigaddset(&one, *number);
			sigwaitinfo(&one, NULL);
			sigaddset(&caught, *number);
		}
		if (sigismember(&caught, *number))
			append(state, " SIG%s", sigabbrev_np(*number));
	}
	if (!acknowledged)
		append(state, " unacknowledged");
	return acknowledged;
}

/* What is described from here on is news. */
static void forget(void)
{
	sigemptyset(&caught);
	for (const char *name = END_NAMES; *name; name++) {
		struct end *end = end_named(*name);

		if (end->fd < 0)
			continue;
		/* Never 0, which stands for a socket that is new. */
		end->events = events_of(end) | POLLNVAL;
		end->woken = false;
		if (end->busy && end->finished) {
			pthread_join(end->thread, NULL);
			end->busy = false;
			end->finished = false;
		}
	}
}

static void come_to_rest(const struct end *actor, char *state, const char *expected)
{
	double deadline = now() + patience;
	char before[TEXT_MAX] = "";

	for (int round = 0; now() < deadline || round < 100; round++) {
		bool acknowledged;

		pass_fence();
		acknowledged = describe(actor, state);
		if (expected ? !strcmp(state, expected) :
			       round && acknowledged && !strcmp(state, before))
			break;
		strcpy(before, state);
		if (round > 2)
			usleep(1000);
	}
	forget();
}

/* Until a few rounds have made no room, and the peer has stopped taking what is queued. */
static void keep_stuffing(struct end *end, char *result)
{
	for (int quiet = 0; quiet < 3;) {
		size_t sent = end->sent;
		int queued = ask(end, SIOCOUTQ);

		pass_fence();
		make_call(end, "stuff", result);
		quiet = end->sent == sent && queued == ask(end, SIOCOUTQ) &&
			queued == ask(end, SIOCOUTQNSD) ? quiet + 1 : 0;
	}
}

static void take_step(struct step *step, const char *expected)
{
	const char *text = step->text + !!strchr("+&", *step->text);
	struct end *end = end_named(*text);

	*step->result = 0;
	*step->state = 0;
	if (*step->text == '&') {
		snprintf(end->job, sizeof(end->job), "%s wait", text + 2);
		end->busy = true;
		end->tid = 0;
		if (pthread_create(&end->thread, NULL, run_job, end))
			errx(2, "no thread");
	} else {
		make_call(end, text + 2, step->result);
	}
	if (!strcmp(text + 2, "stuff"))
		keep_stuffing(end, step->result);
	if (*step->text != '+')
		come_to_rest(end, step->state, expected);
}

static void do_nothing(int number)
{
}

void begin_run(struct transport *t)
{
	transport = t;
	forget();
}

void end_run(void)
{
	char state[TEXT_MAX];

	for (const char *name = END_NAMES; *name; name++) {
		struct end *end = end_named(*name);

		while (end->busy && !end->finished) {
			pthread_kill(end->thread, SIGUSR1);
			usleep(200);
		}
	}
	forget();
	/* Or the first to close would have the others signal. */
	for (const char *name = END_NAMES; *name; name++)
		fcntl(end_named(*name)->fd, F_SETOWN, 0);
	for (const char *name = END_NAMES; *name; name++)
		close_end(end_named(*name));
	describe(NULL, state);
}

void prepare_transport(struct transport *t)
{
	static const char * const steps[] = {
		"l socket", "l bind", "l listen", "a socket", "a connect", "l accept",
		"a set nodelay 1", "b set nodelay 1",
	};
	struct sigaction action = { .sa_handler = do_nothing };
	char result[TEXT_MAX];
	sigset_t blocked = {};
	cpu_set_t one = {};

	CPU_SET(0, &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (const int *number = watched_signals; *number; number++)
		sigaddset(&blocked, *number);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	sigaction(SIGUSR1, &action, NULL);
	action.sa_flags = SA_RESTART;
	sigaction(SIGUSR2, &action, NULL);

	transport = t;
	for (const char *name = END_NAMES; *name; name++)
		close_end(end_named(*name));
	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		make_call(end_named(*steps[i]), steps[i] + 2, result);
		if (*result && strcmp(result, "0"))
			errx(2, "the fence of %s: %s gives %s", t->name, steps[i], result);
	}
	t->fence[0] = dup(end_named('a')->fd);
	t->fence[1] = dup(end_named('b')->fd);
	end_run();
}

/* Takes a step over TCP, and adds it to @script. */
void record_step(struct script *script, const char *format, ...)
{
	struct step *step = &script->steps[script->count];
	va_list args;

	if (++script->count > STEPS_MAX)
		errx(2, "%s has too many steps", script->name);
	va_start(args, format);
	vsnprintf(step->text, sizeof(step->text), format, args);
	va_end(args);
	take_step(step, NULL);
}

static void print_step(const char *text, const struct step *step)
{
	printf("    %-28s %-20s%s\n", text, step->result, step->state);
}

void print_script(const struct script *script, int steps)
{
	printf("%s, over TCP:\n", script->name);
	for (int i = 0; i < steps; i++)
		print_step(script->steps[i].text, &script->steps[i]);
}

/* Returns whether @t does all as TCP did. */
bool replay(const struct script *script, struct transport *t)
{
	bool same = true;

	begin_run(t);
	for (int i = 0; same && i < script->count; i++) {
		const struct step *expected = &script->steps[i];
		struct step step = *expected;

		take_step(&step, expected->state);
		same = !strcmp(step.result, expected->result) &&
		       !strcmp(step.state, expected->state);
		if (same)
			continue;
		print_script(script, i + 1);
		printf("But over %s:\n", t->name);
		print_step(step.text, &step);
	}
	end_run();
	return same;
}
