package io.github.shardedredis.internal.async;

import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;

import io.micrometer.observation.Observation;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.async.KeyOrder.Line;
import io.github.shardedredis.internal.async.KeyOrder.Place;
import io.github.shardedredis.internal.cache.WrittenKeys;
import io.github.shardedredis.internal.layout.ActiveLayout;

/**
 * A command of an {@link AsyncRunner}, with its caller and its places among the others.
 * The runner's lock guards those places and its stage.
 */
final class AsyncJob {

	final AsyncCommand command;

	final @Nullable WrittenKeys written;

	final Deliveries.Lane lane;

	final @Nullable Observation observation;

	private final Consumer<@Nullable Object> onReply;

	/** Set by the reply or by a cancellation, whichever comes first. */
	private final AtomicBoolean settled = new AtomicBoolean();

	Stage stage = Stage.WAITING;

	@Nullable Backlog admittedTo;

	long waitingSince;

	private List<Place<AsyncJob>> places = List.of();

	private boolean detoured;

	/** The thread in a blocking command. Guarded by this job. */
	private @Nullable Thread blocked;

	AsyncJob(AsyncCommand command, @Nullable WrittenKeys written, Deliveries.Lane lane,
			@Nullable Observation observation, Consumer<@Nullable Object> onReply) {
		this.command = command;
		this.written = written;
		this.lane = lane;
		this.observation = observation;
		this.onReply = onReply;
	}

	List<Place<AsyncJob>> places() {
		return this.places;
	}

	void join(KeyOrder<AsyncJob> order) {
		this.places = order.join(this, this.command.keys());
		count(this.command.onlyReads() ? 0 : 1, 0);
	}

	/** Returns the places that it had. */
	List<Place<AsyncJob>> leave(KeyOrder<AsyncJob> order) {
		List<Place<AsyncJob>> left = this.places;
		count(this.command.onlyReads() ? 0 : -1, this.detoured ? -1 : 0);
		order.leave(left);
		this.places = List.of();
		return left;
	}

	private void count(int writes, int detours) {
		if (writes != 0 || detours != 0) {
			for (Place<AsyncJob> place : this.places) {
				place.line.writes += writes;
				place.line.detours += detours;
			}
		}
	}

	boolean isOnlyBehind(Predicate<AsyncJob> allowed) {
		for (Place<AsyncJob> place : this.places) {
			AsyncJob ahead = place.ahead();
			if (ahead != null && !allowed.test(ahead)) {
				return false;
			}
		}
		return true;
	}

	private boolean inEachLine(Predicate<Line<AsyncJob>> condition) {
		for (Place<AsyncJob> place : this.places) {
			if (!condition.test(place.line)) {
				return false;
			}
		}
		return true;
	}

	/**
	 * A read that is sent again could see a later write of its key, or miss an earlier.
	 */
	boolean tryDetour() {
		if (!this.detoured && this.command.onlyReads() && inEachLine((line) -> line.writes == 0)) {
			this.detoured = true;
			count(0, 1);
		}
		return this.detoured;
	}

	boolean couldOvertakeADetour() {
		return !this.command.onlyReads() && !inEachLine((line) -> line.detours == 0);
	}

	/** Whether the commands before it have left no key of its tags to move. */
	boolean haveTagsMovedIn(ActiveLayout active) {
		return !active.layout().isResharding() || inEachLine((line) -> line.tagMovedIn == active);
	}

	/** Leaves what its run on a thread has shown to those behind it. */
	void passOn(@Nullable Object reply, ActiveLayout current) {
		boolean succeeded = !(reply instanceof RuntimeException);
		boolean tagsMoved = succeeded && current == this.command.active() && this.command.buildsKeys();
		for (Place<AsyncJob> place : this.places) {
			if (succeeded || reply instanceof JedisDataException) {
				place.line.advancedAt = System.nanoTime();
			}
			if (tagsMoved) {
				place.line.tagMovedIn = current;
			}
		}
	}

	/** Only a line that stands still counts against its time. */
	void catchUpWithLines() {
		for (Place<AsyncJob> place : this.places) {
			if (place.line.advancedAt != 0 && place.line.advancedAt - this.waitingSince > 0) {
				this.waitingSince = place.line.advancedAt;
			}
		}
	}

	@Nullable Object runRest(Backlog backlog) {
		setBlocked(this.command.blocks() ? Thread.currentThread() : null);
		try {
			// A split that has begun is finished, cancelled or not.
			return (isSettled() && !this.command.wasSent()) ? new CancellationException() : backlog
				.within(this.observation, () -> this.command.runRest(() -> backlog.requireTimeLeft(this.waitingSince)));
		}
		finally {
			setBlocked(null);
		}
	}

	private synchronized void setBlocked(@Nullable Thread thread) {
		this.blocked = thread;
	}

	boolean isSettled() {
		return this.settled.get();
	}

	/** Returns false if the caller has cancelled. If not, a delivery must follow. */
	boolean settle() {
		return this.settled.compareAndSet(false, true);
	}

	void deliver(@Nullable Object reply) {
		this.onReply.accept(reply);
	}

	/** The interrupt has the server release a blocking command. */
	synchronized void cancel() {
		if (settle() && this.blocked != null) {
			this.blocked.interrupt();
		}
	}

	enum Stage {

		WAITING, SENT, ON_THREAD

	}

}
