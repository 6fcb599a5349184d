package io.github.shardedredis.internal.async;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;

import io.micrometer.observation.Observation;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.QueryTimeoutException;
import org.springframework.data.redis.RedisConnectionFailureException;
import org.springframework.data.redis.connection.util.ByteArrayWrapper;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.async.AsyncJob.Stage;
import io.github.shardedredis.internal.execution.CommandRunner;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.pipeline.Pacer;
import io.github.shardedredis.internal.read.OwnWrites;
import io.github.shardedredis.internal.read.ReadPlanner;
import io.github.shardedredis.internal.script.UndeclaredKeys;
import io.github.shardedredis.internal.session.AsyncCall;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.CallerThreads;

/**
 * Runs commands for callers that must never wait, in the order of their submission on
 * each key. Most go straight to the shards' shared sockets. One that needs a thread, as
 * to connect or to move a key, runs through the {@link CommandRunner} in a
 * {@link Backlog}.
 */
public final class AsyncRunner {

	/*
	 * Every command stands in the line of each of its keys until it is answered. It may
	 * be sent while others are ahead, if those are on the same socket, which keeps the
	 * order. Otherwise it waits until it is first. So it also waits out a change of
	 * layout or of socket, and a command that was turned away unsent is not overtaken. A
	 * read that takes a shortcut is not on that socket. Only others that do the same may
	 * start behind it, so it never sees a later write. No shortcut serves a key that is
	 * being written, so it sees every earlier one.
	 *
	 * In a reshard, a command takes a thread unless its keys are known to have been
	 * pulled. As a rule, those behind it can then be sent together.
	 *
	 * The lock guards the lines and each job's stage. Nothing under it waits, and no
	 * thread takes it for a reply that it reads.
	 */

	/** More than the commands of one shard, which all fail at once when it goes down. */
	private static final int MAX_UNDELIVERED = 250_000;

	private final CommandRunner runner;

	private final ReadPlanner reads;

	private final OwnWrites writes;

	private final UndeclaredKeys undeclared;

	private final LayoutTracker tracker;

	private final CallerThreads threads;

	private final Deliveries deliveries;

	private final Pacer pacer = new Pacer();

	private final SentScripts scripts = new SentScripts();

	private final Object lock = new Object();

	private final KeyOrder<AsyncJob> order = new KeyOrder<>();

	/** Jobs whose turn may have come. A queue, since recursion would go too deep. */
	private final Queue<AsyncJob> candidates = new ArrayDeque<>();

	private final Map<@Nullable String, Backlog> backlogs = new HashMap<>();

	public AsyncRunner(CommandRunner runner, ReadPlanner reads, OwnWrites writes, UndeclaredKeys undeclared,
			LayoutTracker tracker, CallerThreads threads, Deliveries deliveries) {
		this.runner = runner;
		this.reads = reads;
		this.writes = writes;
		this.undeclared = undeclared;
		this.tracker = tracker;
		this.threads = threads;
		this.deliveries = deliveries;
	}

	/** Whether a script would get a guard if this instance had seen its text. */
	public boolean lacksScript(String sha) {
		return this.undeclared.lacksScript(this.tracker.layout(), sha);
	}

	/**
	 * Starts a command, or throws why it is refused. Every command enters here.
	 * @param observation the parent of its span
	 * @param onReply is given the reply or an exception, once, unless it is cancelled
	 * @return what cancels it; a command that has been sent runs all the same
	 */
	public Runnable submit(CommandArguments arguments, @Nullable Observation observation,
			Consumer<@Nullable Object> onReply) {
		AsyncCommand command = new AsyncCommand(this.runner, this.reads, this.undeclared, this.tracker.serving(),
				arguments);
		AsyncJob job = new AsyncJob(command, command.written(this.writes), laneFor(command), observation, onReply);
		if (job.written != null) {
			this.writes.begin(job.written);
		}
		List<AsyncCall> queued;
		try {
			synchronized (this.lock) {
				job.join(this.order);
				// The backlog also bounds the reads that wait for another's reply.
				if (command.seeksShortcut() || !tryEnqueue(job)) {
					hold(job);
				}
				queued = command.calls();
			}
		}
		catch (RuntimeException ex) {
			endWrite(job, ex);
			throw ex;
		}
		queued.forEach(AsyncCall::flush);
		return job::cancel;
	}

	/** The replies for one key share a lane, and so stay in order. */
	private Deliveries.Lane laneFor(AsyncCommand command) {
		List<ByteArrayWrapper> keys = command.keys();
		Deliveries.Lane lane = keys.isEmpty() ? this.deliveries.nextLane()
				: this.deliveries.laneFor(keys.get(0).hashCode());
		if (lane.size() >= MAX_UNDELIVERED) {
			throw new RedisConnectionFailureException("The command was not sent: " + MAX_UNDELIVERED
					+ " replies are waiting for subscribers that are slow or blocked. Move their work with publishOn.");
		}
		return lane;
	}

	private boolean tryEnqueue(AsyncJob job) {
		AsyncCommand command = job.command;
		ActiveLayout active = this.tracker.current();
		if (command.wasSent() || job.isSettled() || job.couldOvertakeADetour()
				|| !job.isOnlyBehind((ahead) -> ahead.stage == Stage.SENT && ahead.command.isOnSocketsOf(active))) {
			return false;
		}
		Sending sending = new Sending(job);
		if ((command.seeksShortcut() && command.tryShortcut(active, sending, sending::answered))
				|| (job.isOnlyBehind((ahead) -> !ahead.command.isOnShortcut()) && command.tryEnqueue(active,
						job.haveTagsMovedIn(active), this.scripts, sending, sending::answered))) {
			job.stage = Stage.SENT;
		}
		return job.stage == Stage.SENT;
	}

	private void hold(AsyncJob job) {
		try {
			Backlog backlog = backlogOf(job.command);
			backlog.admit();
			job.admittedTo = backlog;
		}
		catch (RuntimeException ex) {
			job.leave(this.order);
			throw ex;
		}
		await(job);
	}

	private void await(AsyncJob job) {
		job.stage = Stage.WAITING;
		// The time that a silent replica or a paused write has taken must not fail it.
		job.waitingSince = System.nanoTime();
		this.candidates.add(job);
		startCandidates();
	}

	private Backlog backlogOf(AsyncCommand command) {
		List<ByteArrayWrapper> keys = command.keys();
		boolean keyless = keys.isEmpty();
		ActiveLayout active = command.active();
		ShardClient client = (keyless ? active.members().get(0) : active.owner(keys.get(0).getArray())).client();
		// An edit of the node's settings gives it a new client, and so new limits.
		return this.backlogs.compute(keyless ? null : client.name(), (name,
				known) -> (known != null && known.isOf(client)) ? known : new Backlog(client, keyless, this.threads));
	}

	private void startCandidates() {
		for (AsyncJob job = this.candidates.poll(); job != null; job = this.candidates.poll()) {
			if (job.stage != Stage.WAITING) {
				continue;
			}
			if (tryEnqueue(job)) {
				job.command.calls().forEach(AsyncCall::flush);
				nominateThoseBehind(job.places());
			}
			else if (job.isOnlyBehind((ahead) -> false)) {
				startOnThread(job);
			}
		}
	}

	private void nominateThoseBehind(List<KeyOrder.Place<AsyncJob>> places) {
		for (KeyOrder.Place<AsyncJob> place : places) {
			AsyncJob behind = place.behind();
			if (behind != null && behind.stage == Stage.WAITING) {
				this.candidates.add(behind);
			}
		}
	}

	private void startOnThread(AsyncJob job) {
		job.stage = Stage.ON_THREAD;
		job.catchUpWithLines();
		try {
			Backlog backlog = (job.admittedTo != null) ? job.admittedTo : backlogOf(job.command);
			Runnable task = () -> finishLater(job, job.runRest(backlog));
			if (job.command.blocks()) {
				// It may be waiting for the very command that is behind it.
				nominateThoseBehind(job.leave(this.order));
				backlog.executeBlocking(task);
			}
			else {
				backlog.execute(task);
			}
		}
		catch (RuntimeException ex) {
			finishLater(job, ex);
		}
	}

	private void finishLater(AsyncJob job, @Nullable Object reply) {
		job.lane.execute(() -> finish(job, reply));
	}

	private void endWrite(AsyncJob job, @Nullable Object outcome) {
		if (job.written != null) {
			this.writes.end(job.written, outcome);
		}
	}

	private void finish(AsyncJob job, @Nullable Object reply) {
		endWrite(job, reply);
		Backlog backlog;
		synchronized (this.lock) {
			backlog = job.admittedTo;
			if (backlog != null) {
				backlog.leave();
			}
			if (job.stage == Stage.ON_THREAD) {
				job.passOn(reply, this.tracker.current());
			}
			nominateThoseBehind(job.leave(this.order));
			startCandidates();
		}
		boolean wanted = job.settle();
		// Out of its turn it fails, as on Lettuce, or the subscriber would block as well.
		boolean inTurn = job.lane.isInTurn();
		if (!(wanted && inTurn) && job.command.blocks() && backlog != null) {
			backlog.execute(
					() -> CancelledPops.putBack(this.runner, job.command.arguments(), reply, backlog.maxStallNanos()));
		}
		if (wanted) {
			job.deliver(inTurn ? reply : new QueryTimeoutException(
					"The reply was dropped, and the command may have run: an earlier subscriber "
							+ "has blocked the thread that delivers it. Move that subscriber's work with publishOn."));
		}
	}

	/** A job's way from its sockets back to its lane. */
	private final class Sending implements AsyncCall.Caller, Runnable {

		private final AsyncJob job;

		private long answeredAt;

		Sending(AsyncJob job) {
			this.job = job;
		}

		@Override
		public Pacer pacer() {
			return AsyncRunner.this.pacer;
		}

		@Override
		public @Nullable Observation observation() {
			return this.job.observation;
		}

		@Override
		public boolean mayGoRound() {
			synchronized (AsyncRunner.this.lock) {
				return this.job.tryDetour();
			}
		}

		void answered() {
			this.answeredAt = System.nanoTime();
			this.job.lane.execute(this);
		}

		@Override
		public void run() {
			pacer().resumed(this.answeredAt);
			AsyncCommand command = this.job.command;
			if (command.foundNoScript()) {
				synchronized (AsyncRunner.this.lock) {
					AsyncRunner.this.scripts.forget();
				}
			}
			if (!command.wasTurnedAway()) {
				finish(this.job, command.reply());
				return;
			}
			synchronized (AsyncRunner.this.lock) {
				if (command.isOnShortcut()) {
					command.leaveShortcut();
				}
				await(this.job);
			}
		}

	}

}
