package io.github.shardedredis.internal.reshard;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import redis.clients.jedis.exceptions.JedisException;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.RingSpec;
import io.github.shardedredis.internal.ledger.Confirmation;
import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.ledger.Marks;
import io.github.shardedredis.internal.ledger.Round;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Has the servers confirm what has moved in one epoch, and then lets go of the originals.
 * No caller waits for this.
 */
final class Rounds {

	private static final Log logger = LogFactory.getLog(Rounds.class);

	private static final Duration INTERVAL = Duration.ofMillis(500);

	/** A snapshot costs a server much. */
	private static final Duration SNAPSHOT_INTERVAL = Duration.ofMinutes(1);

	/** After so long, the status names what holds up the end. */
	private static final Duration PATIENCE = Duration.ofSeconds(10);

	private static final long POLL_MILLIS = 20;

	private final ActiveLayout active;

	private final LayoutRecord record;

	private final Map<String, ShardSession> servers;

	private final Ledger ledger;

	private final Ledger renames;

	private final Progress progress;

	private final Progress.PastRounds past;

	private final BooleanSupplier wanted;

	private volatile boolean swept;

	/** Whether the sweep has waited for room since the last round ended. */
	private volatile boolean awaited;

	Rounds(ActiveLayout active, ReservedKeys reserved, Progress progress, BooleanSupplier wanted) {
		this.active = active;
		this.record = active.layout().requiredRecord();
		this.servers = active.membersByName();
		// A rival that has ended the reshard has deleted the ledgers, which must stay so.
		this.ledger = Ledger.ofReshard(reserved).until(this.record.epoch());
		this.renames = Ledger.ofRenames(reserved);
		this.progress = progress;
		this.past = progress.rounds(this.record.epoch());
		this.wanted = wanted;
	}

	/** Makes rounds until {@link #sweepEnded()}, or until a server has changed. */
	void run() {

		try {
			while (true) {
				rest();

				try {
					Round round = new Round(this.ledger, this.servers, this.record.epoch());
					round.noteParked();
					round.noteReceipts();
					if (!this.past.confirmed || !round.isEmpty()) {
						long start = System.nanoTime();
						round.finish(() -> confirm(() -> !this.swept, (obstacle) -> {
							if (this.awaited) {
								report("A shard is nearly full, and the reshard waits to free what has moved", obstacle,
										start);
							}
						}));
						this.past.confirmed = true;
						this.awaited = false;
					}
				}
				catch (ShardUnavailableException | JedisException ex) {
					logger.debug("Cannot make a round", ex);
				}
			}
		}
		catch (CancellationException ex) {
			logger.trace("The rounds have ended", ex);
		}
	}

	void sweepEnded() {
		this.swept = true;
	}

	/** Has the next round begin soon, even if it costs a snapshot. */
	void hurry() {
		this.awaited = true;
	}

	private void rest() {
		long start = System.nanoTime();
		while (System.nanoTime() - start < INTERVAL.toNanos()
				|| (!this.awaited && System.nanoTime() - this.past.snapshotDueAt < 0)) {
			pause(() -> !this.swept);
		}
	}

	private void pause(BooleanSupplier needed) {
		if (this.active.replaced().isDone() || !needed.getAsBoolean() || !this.wanted.getAsBoolean()
				|| !Waits.pause(POLL_MILLIS)) {
			throw new CancellationException();
		}
	}

	/** Returns once no server can step back to before the last key moved. */
	void runLast() {
		Map<String, List<Ledger.Parked>> renamed = awaitRenames();
		this.servers.values().forEach((server) -> new Marks(this.ledger).swept(server, this.record.epoch()));
		Round round = new Round(this.ledger, this.servers, this.record.epoch());
		round.noteParked();
		long start = System.nanoTime();
		round.finish(() -> confirm(() -> true, (obstacle) -> report("Every key has moved", obstacle, start)));
		renamed.forEach((shard, entries) -> this.renames.release(this.active.session(shard), entries));
	}

	private void report(String state, @Nullable String obstacle, long since) {
		report((obstacle != null) ? state + ", but " + obstacle : null, since);
	}

	private void report(@Nullable String obstacle, long since) {
		this.progress.problem((System.nanoTime() - since > PATIENCE.toNanos()) ? obstacle : null);
	}

	/**
	 * Returns the renamed values that the last round makes safe. No other may stay on a
	 * shard that leaves the ring, where nobody would look after it.
	 */
	private Map<String, List<Ledger.Parked>> awaitRenames() {
		List<String> staying = RingSpec.owners(this.active.layout().ring());
		for (long start = System.nanoTime();; pause(() -> true)) {
			MultiValueMap<String, Ledger.Parked> published = new LinkedMultiValueMap<>();
			List<String> unsettled = new ArrayList<>();
			this.servers.forEach((shard, server) -> this.renames.readParked(server, (target, entries) -> {
				for (Entry entry : entries) {
					if (entry.state() == Entry.State.PUBLISHED && entry.server().isSameAs(pin(target))) {
						published.add(shard, Ledger.Parked.of(entry));
					}
					else if (!staying.contains(shard)
							|| (!staying.contains(target) && entry.state() != Entry.State.DISPLACED)) {
						unsettled.add("A RENAME of '" + Replies.printable(entry.keys().get(0)) + "' to '"
								+ Replies.printable(entry.newName()) + "' is not settled. "
								+ ((entry.state() == Entry.State.DISPLACED)
										? "Copy its value if you need it, and delete '"
										: "Free one of the names, or delete '")
								+ Replies.printable(this.renames.value(entry)) + "' on shard '" + shard + "'.");
					}
				}
			}));
			if (unsettled.isEmpty()) {
				return published;
			}
			report(unsettled.get(0), start);
		}
	}

	private @Nullable Incarnation pin(String shard) {
		return this.record.reshard().servers().get(shard);
	}

	/** Returns once every server has made safe all that it holds now, or is waived. */
	private void confirm(BooleanSupplier needed, Consumer<@Nullable String> obstacles) {
		Map<String, Confirmation> open = new TreeMap<>();
		this.servers.forEach((name, server) -> open.put(name,
				ShardTasks.despiteCuts(() -> new Confirmation(server, Objects.requireNonNull(pin(name)), true))));
		while (true) {
			open.entrySet().removeIf((one) -> isDone(one.getKey(), one.getValue()));
			obstacles.accept(open.entrySet()
				.stream()
				.filter((one) -> one.getValue().obstacle() != null)
				.map((one) -> "shard " + this.active.session(one.getKey()).client().node() + " cannot make that safe: "
						+ one.getValue().obstacle() + ". To go on all the same, waive '" + one.getKey() + "'.")
				.findFirst()
				.orElse(null));
			if (open.isEmpty()) {
				return;
			}
			pause(needed);
		}
	}

	private boolean isDone(String shard, Confirmation confirmation) {
		boolean done = this.progress.isWaived(this.record, shard)
				|| ShardTasks.despiteCuts(() -> confirmation.isDone(this.active.session(shard)));
		if (confirmation.hasForced()) {
			this.past.snapshotDueAt = System.nanoTime() + SNAPSHOT_INTERVAL.toNanos();
		}
		return done;
	}

}
