package io.github.shardedredis.reshard;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.dao.DataAccessException;
import redis.clients.jedis.exceptions.JedisException;

import io.github.shardedredis.shard.internal.StaleRouteException;
import io.github.shardedredis.topology.Phase;
import io.github.shardedredis.topology.internal.Layout;
import io.github.shardedredis.topology.internal.LayoutRecord;
import io.github.shardedredis.topology.internal.RingSpec;
import io.github.shardedredis.topology.internal.Topology;
import io.github.shardedredis.topology.internal.Workers;

/**
 * Takes a reshard from fencing to stable, or stands by while another instance does. Every
 * step can be repeated, and by several instances at once, so taking over needs no
 * agreement.
 */
final class Driver {

	private static final Log logger = LogFactory.getLog(Resharder.class);

	/** Callers are waiting behind a fence, so it is taken over sooner than a move. */
	private static final Duration FENCE_PATIENCE = Duration.ofMillis(500);

	private static final Duration MOVE_PATIENCE = Duration.ofSeconds(2);

	private static final long MIN_RETRY_MILLIS = 50;

	private static final long MAX_RETRY_MILLIS = 2000;

	private final Topology topology;

	private final Progress progress;

	private final Runnable onSettled;

	private final AtomicBoolean driving = new AtomicBoolean();

	private volatile boolean wanted;

	private volatile boolean claimed;

	/**
	 * How many keys had moved at the last warning of a stall, or -1 if none is current.
	 */
	private volatile long warnedAt = -1;

	Driver(Topology topology, Progress progress, Runnable onSettled) {
		this.topology = topology;
		this.progress = progress;
		this.onSettled = onSettled;
	}

	/** Called a few times a second during a reshard. */
	void tick(Layout layout) {
		boolean heard = false;
		try {
			if (!this.driving.get()) {
				this.progress.follow(layout);
			}
			else if (this.claimed && !this.progress.lead(layout)) {
				this.wanted = false;
			}
			heard = true;
		}
		catch (DataAccessException | JedisException ex) {
			logger.debug("Cannot share the reshard's progress", ex);
		}
		Duration patience = (layout.phase() == Phase.FENCING && heard) ? FENCE_PATIENCE : MOVE_PATIENCE;
		if (this.progress.silence().compareTo(patience) > 0) {
			drive();
		}
	}

	void drive() {
		if (!this.driving.compareAndSet(false, true)) {
			return;
		}
		this.wanted = true;
		this.claimed = false;
		this.warnedAt = -1;
		try {
			this.topology.fleet().workers().execute(this::run);
		}
		catch (RejectedExecutionException ex) {
			this.driving.set(false);
		}
	}

	/** Leaves the reshard to another instance, or to the next start. */
	void stop() {
		this.wanted = false;
	}

	private void run() {
		try {
			long delay = MIN_RETRY_MILLIS;
			while (this.wanted && !Thread.currentThread().isInterrupted() && this.topology.current().isResharding()) {
				if (tryStep()) {
					delay = MIN_RETRY_MILLIS;
				}
				else if (Workers.pause(delay)) {
					delay = Math.min(MAX_RETRY_MILLIS, delay * 2);
				}
			}
		}
		finally {
			this.driving.set(false);
			this.onSettled.run();
		}
	}

	private boolean tryStep() {
		try {
			step(this.topology.serving());
			this.progress.problem(null);
			this.warnedAt = -1;
			return true;
		}
		catch (StaleRouteException | CancellationException ex) {
			return false;
		}
		catch (RuntimeException ex) {
			String problem = Objects.requireNonNullElse(ex.getMessage(), ex.toString());
			if (this.warnedAt != this.progress.moved() && this.topology.isRunning()
					&& this.topology.current().isResharding()) {
				logger.warn("The reshard has stalled, and resumes when this is mended: " + problem);
				this.warnedAt = this.progress.moved();
			}
			this.progress.problem(problem);
			return false;
		}
	}

	private void step(Layout layout) {
		LayoutRecord record = Objects.requireNonNull(layout.record());
		if (layout.isResharding() && !this.claimed) {
			this.progress.claim(layout);
			this.claimed = true;
		}
		if (record.phase() == Phase.FENCING) {
			Fence.raise(this.topology, record);
			this.topology.advance(record, record.moving());
		}
		else if (record.phase() == Phase.MOVING) {
			new Sweep(this.topology, layout, this.progress, () -> this.wanted).run();
			this.progress.swept(layout);
			this.topology.advance(record, record.stable(RingSpec.owners(layout.ring())));
			this.progress.erase(layout, this.topology.serving());
		}
	}

}
