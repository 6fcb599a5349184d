package io.github.shardedredis.internal.crossshard;

import java.util.List;
import java.util.Objects;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.dao.DataAccessException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.exceptions.JedisAccessControlException;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.ledger.Outcome;
import io.github.shardedredis.internal.migration.Intent;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.routing.RoutingErrors;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * {@code RENAME} and {@code RENAMENX} across shards, as their caller sees them.
 */
public record Rename(LayoutTracker tracker, MovingKeys moving, ReservedKeys reserved, Crowding crowding,
		CommandArguments command) {

	private static final int MAX_TRIES = 16;

	private byte[] oldName() {
		return this.command.get(1).getRaw();
	}

	private boolean replaces() {
		return Commands.is(this.command, 0, "RENAME");
	}

	public Object run() {
		if (this.command.size() != 3) {
			throw RoutingErrors.malformed(this.command);
		}
		for (int tries = 0; tries < MAX_TRIES; tries++) {
			Object reply = attempt(this.tracker
				.run((active) -> this.moving.readyOwner(active, List.of(oldName()), Intent.of(this.command)).lease()));
			if (reply != null) {
				return reply;
			}
		}
		throw new ConcurrencyFailureException(
				"RENAME gave up, and changed nothing, because '" + Replies.printable(oldName())
						+ "' keeps changing. Give both keys the same hash tag to rename atomically.");
	}

	/**
	 * Returns the command's reply, or null if a watched key changed, or may have.
	 * @param source a connection to the old name's owner, which this closes
	 */
	public @Nullable Object attempt(Lease source) {
		byte[] newName = this.command.get(2).getRaw();
		HandOver handOver = new HandOver(this.reserved, oldName(), newName, replaces(), null);
		Outcome outcome = Outcome.CHANGED;
		RuntimeException failure = null;
		try (source) {
			ShardSession target = this.tracker.run((active) -> this.moving.readyOwner(active, List.of(newName)));
			this.crowding.requireRoom(source, target);
			outcome = handOver.run(source, target);
		}
		catch (RuntimeException ex) {
			failure = (ex instanceof StaleRouteException) ? null : ex;
		}
		Entry surplus = handOver.surplus();
		if (surplus != null) {
			this.crowding.releaseEarly(source.shard(), surplus);
		}
		Entry parked = handOver.parked();
		if (parked != null && isRenamed(handOver, source.shard(), parked, failure)) {
			return reply(Outcome.PUBLISHED);
		}
		if (Replies.isRefusal(failure)) {
			// A script does not say which of its commands is denied.
			throw new JedisAccessControlException(
					Objects.requireNonNull(failure).getMessage()
							+ " [RENAME across shards needs the rules that the manual's least ACL gives for it.]",
					failure);
		}
		if (failure != null) {
			throw failure;
		}
		return reply(outcome);
	}

	private @Nullable Object reply(Outcome outcome) {
		return switch (outcome) {
			case PUBLISHED -> replaces() ? SafeEncoder.encode("OK") : (Object) 1L;
			case TAKEN -> 0L;
			case MISSING -> throw new JedisDataException("ERR no such key");
			case CHANGED -> null;
		};
	}

	/** Returns false if the value has its old name. Throws if that is not known yet. */
	private boolean isRenamed(HandOver handOver, String shard, Entry parked, @Nullable RuntimeException failure) {
		ParkedValues values = new ParkedValues(this.tracker, this.moving, this.reserved);
		ParkedValues.Fate fate;
		try {
			fate = handOver.mayHavePublished() ? values.settle(shard, parked) : values.undo(shard, parked);
		}
		catch (DataAccessException | JedisException ex) {
			throw halfway((ex instanceof ShardUnavailableException unavailable) ? unavailable.getShard() : shard,
					Objects.requireNonNullElse(failure, ex));
		}
		return switch (fate) {
			case RENAMED -> true;
			case UNDONE -> false;
			case UNKNOWN -> throw halfway(shard, failure);
			case BOTH_TAKEN -> throw new ConcurrencyFailureException("RENAMENX could not be finished, since other "
					+ "callers have taken both names meanwhile. The value gets whichever is free first. Until then it is on shard '"
					+ shard + "' as '" + Replies.printable(Ledger.ofRenames(this.reserved).value(parked)) + "'.");
		};
	}

	private static ShardUnavailableException halfway(String shard, @Nullable RuntimeException cause) {
		return new ShardUnavailableException(
				"RENAME stopped halfway. The value will have one of the two names within seconds, once shard '" + shard
						+ "' answers." + ((cause != null) ? " " + cause.getMessage() : ""),
				shard, true, cause);
	}

}
