package io.github.shardedredis.internal.crossshard;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.dispatch.Scatter;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.ledger.Outcome;
import io.github.shardedredis.internal.migration.Intent;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transfer.ValueCopier;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Commands that carry a value from one shard to another, in steps that are not atomic
 * together. A failure at any step loses no value.
 */
public final class Transfers {

	/** The first deletion lets the rest run on a full server. */
	private static final String COUNT_DISTINCT = """
			redis.call('DEL', KEYS[1], KEYS[2])
			local result
			for _, sketch in ipairs(ARGV) do
				redis.call('SET', KEYS[2], sketch)
				result = redis.pcall('PFMERGE', KEYS[1], KEYS[2])
				if result.err then break end
			end
			if not result.err then result = redis.pcall('PFCOUNT', KEYS[1]) end
			redis.call('DEL', KEYS[1], KEYS[2])
			return result""";

	private final LayoutTracker tracker;

	private final MovingKeys moving;

	private final ReservedKeys reserved;

	private final Crowding crowding;

	private volatile boolean renamed;

	public Transfers(LayoutTracker tracker, MovingKeys moving, ReservedKeys reserved) {
		this.tracker = tracker;
		this.moving = moving;
		this.reserved = reserved;
		this.crowding = new Crowding(tracker, reserved);
	}

	public boolean hasRenamed() {
		return this.renamed;
	}

	public Rename rename(CommandArguments command) {
		this.renamed = true;
		return new Rename(this.tracker, this.moving, this.reserved, this.crowding, command);
	}

	public Object copy(CommandArguments command) {
		boolean replace = command.size() > 3;
		if (replace && !(command.size() == 4 && Commands.is(command, 3, "REPLACE"))) {
			throw new JedisDataException("ERR syntax error");
		}
		List<byte[]> keys = Commands.arguments(command).subList(0, 2);
		Outcome outcome = this.tracker.run((active) -> new ValueCopier(this.reserved).copy(
				this.moving.readyOwner(active, keys, Intent.of(command)), keys.get(0), active.owner(keys.get(1)),
				keys.get(1), replace));
		return (outcome == Outcome.PUBLISHED) ? 1L : 0L;
	}

	/** Counts cannot be added up, so one server merges copies of the sketches. */
	public @Nullable Object countDistinct(CommandArguments command) {
		List<byte[]> keys = Commands.arguments(command);
		return this.tracker.run((active) -> {
			ShardSession merger = this.moving.readyOwner(active, keys, Intent.of(command));
			List<Plan.Send> reads = keys.stream()
				.map((key) -> new Plan.Send(active.owner(key).name(), Commands.of(Protocol.Command.GET, key)))
				.toList();
			Object[] sketches = Arrays.stream(Scatter.send(active, reads))
				.filter(Objects::nonNull)
				.map(Replies::bytes)
				.toArray();
			return (sketches.length == 0) ? (Object) 0L : merger.call(Commands.eval(COUNT_DISTINCT,
					List.of(this.reserved.scratch(0), this.reserved.scratch(1)), sketches));
		});
	}

}
