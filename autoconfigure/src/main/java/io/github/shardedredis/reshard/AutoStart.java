package io.github.shardedredis.reshard;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;

import io.github.shardedredis.shard.internal.StaleRouteException;
import io.github.shardedredis.topology.internal.Fleet;
import io.github.shardedredis.topology.internal.Layout;
import io.github.shardedredis.topology.internal.LayoutRecord;
import io.github.shardedredis.topology.internal.Topology;

/**
 * Decides when a pending reshard starts without being asked for.
 */
final class AutoStart {

	private static final Log logger = LogFactory.getLog(Resharder.class);

	private static final long LOOK_NANOS = TimeUnit.SECONDS.toNanos(1);

	/** The least time between two tries, each of which scans every key. */
	private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(30);

	private final Topology topology;

	private volatile @Nullable Duration delay;

	private volatile @Nullable String problem;

	private long nextLook = System.nanoTime();

	private @Nullable Long agreedSince;

	AutoStart(Topology topology) {
		this.topology = topology;
	}

	void setDelay(@Nullable Duration delay) {
		this.delay = delay;
	}

	/** Returns why it cannot tell whether the instances agree, if that is so. */
	@Nullable String problem() {
		return this.problem;
	}

	/** Called by one thread, a few times a second. */
	boolean isDue(Layout layout) {
		LayoutRecord record = Objects.requireNonNull(layout.record());
		long now = System.nanoTime();
		if (layout.isResharding() || layout.ring().placesLike(this.topology.fleet().ring())) {
			this.agreedSince = null;
			this.problem = null;
			return false;
		}
		if (now - this.nextLook < 0) {
			return false;
		}
		this.nextLook = now + LOOK_NANOS;
		boolean due = dropsLostShard(record) || hasBeenAgreed(record, now);
		if (due) {
			this.nextLook = now + RETRY_NANOS;
			this.agreedSince = null;
		}
		return due;
	}

	/**
	 * The operator has asked for this by naming the shard, whose keys fail until then.
	 */
	private boolean dropsLostShard(LayoutRecord record) {
		return record.live().size() < record.members().size() && !this.topology.fleet().options().lost().isEmpty();
	}

	private boolean hasBeenAgreed(LayoutRecord record, long now) {
		Duration required = this.delay;
		Long since = this.agreedSince;
		// Cleared first, so that a shard that cannot be asked starts the time again.
		this.agreedSince = null;
		if (required == null || !allAgree(record)) {
			return false;
		}
		this.agreedSince = Objects.requireNonNullElse(since, now);
		return now - this.agreedSince >= required.toNanos();
	}

	private boolean allAgree(LayoutRecord record) {
		try {
			boolean agreed = askShards(record);
			this.problem = null;
			return agreed;
		}
		catch (StaleRouteException ex) {
			return false;
		}
		catch (DataAccessException ex) {
			String text = "The reshard cannot start by itself until CLIENT LIST works on every shard: "
					+ ex.getMessage();
			if (this.problem == null) {
				logger.warn(text);
			}
			this.problem = text;
			return false;
		}
	}

	private boolean askShards(LayoutRecord record) {
		Fleet fleet = this.topology.fleet();
		return record.live()
			.stream()
			.flatMap((name) -> Errands.run(this.topology, record, fleet.client(name), Peer::listedBy).stream())
			.flatMap((peer) -> peer.serving(record).stream())
			.allMatch((name) -> name.wants().equals(fleet.clientName().wants()));
	}

}
