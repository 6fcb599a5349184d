package io.github.shardedredis.internal.reshard;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.layout.RingSpec;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.BackgroundTask;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.Phase;

/**
 * Takes a reshard from fencing to stable, or stands by while another instance does. Every
 * step can be repeated, and by several instances at once, so taking over needs no
 * agreement.
 */
public final class Driver {

	private static final Log logger = LogFactory.getLog(Driver.class);

	/** Callers are waiting behind a fence, so it is taken over sooner than a move. */
	private static final Duration FENCE_PATIENCE = Duration.ofMillis(500);

	private static final Duration MOVE_PATIENCE = Duration.ofSeconds(2);

	private static final long MIN_RETRY_MILLIS = 50;

	private static final long MAX_RETRY_MILLIS = 2000;

	/** Callers wait behind a fence. */
	private static final long MAX_FENCE_RETRY_MILLIS = 200;

	private static final String SHARING = "share the reshard's progress";

	private final LayoutTracker tracker;

	private final ShardTasks tasks;

	private final Workers workers;

	private final Progress progress;

	/** Runs whenever this instance has stopped driving. */
	private final Runnable afterwards;

	private final BackgroundTask driving;

	private volatile boolean wanted;

	private volatile boolean stopped;

	private volatile boolean claimed;

	/**
	 * How many keys had moved at the last warning of a stall, or -1 if none is current.
	 */
	private volatile long warnedAt = -1;

	public Driver(LayoutTracker tracker, ShardTasks tasks, Workers workers, Progress progress, Runnable afterwards) {
		this.tracker = tracker;
		this.tasks = tasks;
		this.workers = workers;
		this.progress = progress;
		this.afterwards = afterwards;
		this.driving = new BackgroundTask(workers, this::run);
	}

	/** Called a few times a second during a reshard. */
	public void tick(ActiveLayout active) {
		boolean heard = Failures.tryTo(SHARING, () -> share(active));
		Duration patience = (active.layout().phase() == Phase.FENCING && heard) ? FENCE_PATIENCE : MOVE_PATIENCE;
		if (this.progress.silence().compareTo(patience) > 0) {
			drive();
		}
	}

	private void share(ActiveLayout active) {
		if (!this.driving.isRunning()) {
			this.progress.follow(active);
		}
		else if (this.claimed && !this.progress.lead(active)) {
			this.wanted = false;
		}
	}

	public void drive() {
		this.driving.start();
	}

	/**
	 * Turns a reshard round, by a fence with its two rings swapped. Keys that have not
	 * moved are then on their owner, and a move that was cut short has left equal copies.
	 * What is parked stays so until a round of the way back.
	 * @return the ring that keys are now moving to
	 */
	public HashRing cancel(ActiveLayout active) {
		LayoutRecord record = active.layout().requiredRecord();
		List<String> owners = RingSpec.owners(active.layout().previous());
		LayoutRecord fencing = record.reversed(record.newcomers()
			.stream()
			.filter((name) -> !owners.contains(name) && !this.tasks.answers(record, name))
			.toList());
		if (this.progress.isCancelled(active, fencing)) {
			this.progress.pause(active, false);
			return active.layout().ring();
		}
		if (owners.stream().anyMatch(active.layout()::isLost)) {
			throw new LayoutException("The earlier layout has a shard that is recorded as lost.",
					"Let the reshard finish.");
		}
		Steps steps = new Steps(this.tracker, this.tasks, this.workers, this.progress, active, () -> true);
		steps.requireNoOlderInstance();
		steps.requireNothingMoved(fencing);
		this.progress.announceCancel(active, fencing);
		this.tasks.advanceSurely(record, fencing);
		Failures.tryTo(SHARING, () -> this.progress.takeOver(this.tracker.serving()));
		drive();
		return active.layout().previous();
	}

	/** Leaves the reshard to another instance, or to the next start. */
	public void stop() {
		this.stopped = true;
	}

	private boolean isWanted() {
		return this.wanted && !this.stopped;
	}

	private void run() {
		this.wanted = true;
		this.warnedAt = -1;
		try {
			long delay = MIN_RETRY_MILLIS;
			while (isWanted() && !Thread.currentThread().isInterrupted() && this.tracker.layout().isResharding()) {
				ActiveLayout tried = this.tracker.current();
				if (tryStep()) {
					delay = MIN_RETRY_MILLIS;
				}
				else {
					// Callers may be waiting behind the fence of a new layout.
					Waits.until(tried.replaced()::isDone, TimeUnit.MILLISECONDS.toNanos(delay), MIN_RETRY_MILLIS);
					delay = Math.min(delay * 2,
							(tried.layout().phase() == Phase.FENCING) ? MAX_FENCE_RETRY_MILLIS : MAX_RETRY_MILLIS);
				}
			}
		}
		finally {
			this.claimed = false;
		}
		// Whoever it wakes may start the next reshard, and wait for that.
		this.workers.execute(this.afterwards);
	}

	private boolean tryStep() {
		try {
			step(this.tracker.serving());
			this.progress.problem(null);
			this.warnedAt = -1;
			return true;
		}
		catch (StaleRouteException | CancellationException ex) {
			return false;
		}
		catch (RuntimeException ex) {
			String problem = Objects.requireNonNullElse(ex.getMessage(), ex.toString());
			if (this.warnedAt != this.progress.moved() && this.tracker.isRunning()
					&& this.tracker.layout().isResharding()) {
				logger.warn("The reshard has stalled, and resumes when this is mended: " + problem);
				this.warnedAt = this.progress.moved();
			}
			this.progress.problem(problem);
			return false;
		}
	}

	private void step(ActiveLayout active) {
		if (!active.layout().isResharding()) {
			return;
		}
		Steps steps = new Steps(this.tracker, this.tasks, this.workers, this.progress, active, this::isWanted);
		steps.requireNoOlderInstance();
		if (!this.claimed) {
			this.progress.claim(active);
			this.claimed = true;
		}
		steps.takeNext();
	}

}
