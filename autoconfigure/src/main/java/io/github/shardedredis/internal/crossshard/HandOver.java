package io.github.shardedredis.internal.crossshard;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;
import java.util.List;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.timeseries.TimeSeriesProtocol.TimeSeriesCommand;

import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.ledger.Outcome;
import io.github.shardedredis.internal.routing.RoutingErrors;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transfer.Copy;
import io.github.shardedredis.internal.transfer.TimeSeries;
import io.github.shardedredis.internal.transfer.ValueCopier;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * One try at giving a value a name on another shard.
 * <ol>
 * <li>The value is watched, and copied.</li>
 * <li>If nobody has touched it, it is parked. Of rival callers, only one gets past this
 * step.</li>
 * <li>The copy is published, with a receipt, and the source notes that.</li>
 * </ol>
 * {@link ParkedValues} finishes whatever this leaves, and lets go of the original once
 * the copy is safe.
 */
final class HandOver {

	private static final long CLAIM_MILLIS = 2000;

	private final ReservedKeys reserved;

	private final Ledger ledger;

	private final byte[] oldName;

	private final byte[] newName;

	private final boolean replace;

	private final @Nullable Entry former;

	private @Nullable Entry parked;

	private @Nullable Entry surplus;

	private boolean publishing;

	/**
	 * Prepares a try.
	 * @param former the entry under which the value is parked already, if any
	 */
	HandOver(ReservedKeys reserved, byte[] oldName, byte[] newName, boolean replace, @Nullable Entry former) {
		this.reserved = reserved;
		this.ledger = Ledger.ofRenames(reserved);
		this.oldName = oldName;
		this.newName = newName;
		this.replace = replace;
		this.former = former;
	}

	/** Returns the entry of a value that this try may have left without a name. */
	@Nullable Entry parked() {
		return this.parked;
	}

	/** Returns the entry of a renamed value whose original its shard has no room for. */
	@Nullable Entry surplus() {
		return this.surplus;
	}

	/** Whether the copy may have been published without a word. */
	boolean mayHavePublished() {
		return this.publishing;
	}

	/**
	 * Runs the steps.
	 * @param source a connection to the value's shard, which may watch further keys
	 */
	Outcome run(Lease source, ShardSession target) {
		if (this.replace) {
			return carry(source, target);
		}
		// The loser of two rivals would have parked its value in vain, and might find its
		// old name taken too. Safety does not rest on the claim.
		byte[] claim = this.reserved.claim(this.newName);
		Waits.until(() -> target.call(Protocol.Command.SET, claim, "", "NX", "PX", CLAIM_MILLIS) != null,
				target.client().timeoutNanos(), 1);
		try {
			return (target.exists(this.newName) && source.exists(key())) ? Outcome.TAKEN : carry(source, target);
		}
		finally {
			Failures.tryTo("give up the claim on a name", () -> target.call(Protocol.Command.DEL, (Object) claim));
		}
	}

	private byte[] key() {
		return (this.former != null) ? this.ledger.value(this.former) : this.oldName;
	}

	private Outcome carry(Lease source, ShardSession target) {
		// Sorted by their ids, the renamings of one name are in their order.
		String id = HexFormat.of().toHexDigits(ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now())) + Entry.newId();
		try (Lease to = target.leaseForMove();
				Copy copy = new ValueCopier(this.reserved).take(source, key(), to, List.of(this.ledger.guard(id)))) {
			if (copy == null) {
				return source.endWatch() ? Outcome.MISSING : Outcome.CHANGED;
			}
			if (this.former == null && copy.isTimeSeries()
					&& TimeSeries.hasRules(source.call(TimeSeriesCommand.INFO, (Object) this.oldName))) {
				throw RoutingErrors.refused("RENAME", "On another shard, the time series '"
						+ Replies.printable(this.oldName)
						+ "' would lose its compaction rules. Give both names the same hash tag, or delete the rules first");
			}
			Entry.State state = this.replace ? Entry.State.REPLACING : Entry.State.CLAIMING;
			Entry entry = (this.former != null) ? this.former.retried(id, target.name(), to.incarnation()) : new Entry(
					id, 0, target.name(), to.incarnation(), state, copy.size(), this.newName, List.of(this.oldName));
			if (!park(source, entry)) {
				return Outcome.CHANGED;
			}
			Outcome outcome = publish(copy,
					new Entry(id, 0, source.shard(), Incarnation.UNKNOWN, state, 0, new byte[0], List.of()));
			if (outcome == Outcome.PUBLISHED) {
				this.parked = null;
				Failures.tryTo("note that a renaming is done", () -> this.surplus = (this.ledger.update(source,
						entry.publishedOn(entry.server())) < Holding.FULL) ? null : entry);
			}
			return outcome;
		}
	}

	private boolean park(Lease source, Entry entry) {
		try {
			List<@Nullable Object> results = Replies.list(Replies
				.ofTransaction(source.execute(Commands.transaction(List.of(this.ledger.parking(entry, this.former))))));
			this.parked = (!results.isEmpty() && Replies.number(results.get(0)) > 0) ? entry : null;
			return this.parked != null;
		}
		catch (ShardUnavailableException ex) {
			this.parked = ex.isOutcomeUnknown() ? entry : null;
			throw ex;
		}
	}

	private Outcome publish(Copy copy, Entry receipt) {
		try {
			return copy.publish(this.newName, this.replace, this.ledger, receipt);
		}
		catch (ShardUnavailableException ex) {
			this.publishing = ex.isOutcomeUnknown();
			throw ex;
		}
	}

}
