package io.github.shardedredis.internal.routing;

import java.util.function.Function;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.transport.Commands;

/**
 * How one Redis command is sent to shards.
 *
 * @param spread what becomes of it when its keys are on several shards
 */
public record Route(Kind kind, KeyFinder keys, @Nullable Function<KeyedCommand, Plan> spread) {

	public static Route of(Kind kind) {
		return of(kind, KeyFinder.NONE);
	}

	public static Route of(Kind kind, KeyFinder keys) {
		return new Route(kind, keys, null);
	}

	static Route split(KeyFinder keys, Function<KeyedCommand, Plan> spread) {
		return new Route(Kind.SPLIT, keys, spread);
	}

	/** For a command that only reads its other keys, and replaces one. */
	static Route storing(Kind kind, KeyFinder keys) {
		return new Route(kind, keys, (command) -> Plan.Procedure.STORE);
	}

	/**
	 * Returns the position of the key that a storing command writes, or of its only one.
	 */
	public int destination(CommandArguments command) {
		int[] positions = this.keys.find(command);
		return positions[storesByOption(command) ? positions.length - 1 : 0];
	}

	/** Whether a storing command is not one that has left out its option to store. */
	public boolean hasDestination(CommandArguments command) {
		return !storesByOption(command) || this.keys.find(command).length > 1;
	}

	private boolean storesByOption(CommandArguments command) {
		return this.kind == Kind.SORT || Commands.word(command, 0).startsWith("GEORADIUS");
	}

	/**
	 * Whether a command is refused unless all the keys that it names are on one shard.
	 */
	public boolean isAtomic(CommandArguments command) {
		return switch (this.kind) {
			case SAME_SHARD, SCRIPT, BLOCKING -> true;
			case SPLIT -> blocks(command) || Splits.isConditional(command);
			default -> false;
		};
	}

	/** Whether a command on this route may wait on the server. */
	public boolean blocks(CommandArguments command) {
		return switch (this.kind) {
			case BLOCKING -> true;
			case SPLIT, SAME_SHARD -> (Commands.is(command, 0, "XREAD") || Commands.is(command, 0, "XREADGROUP"))
					&& KeyFinder.streamOption(command, "BLOCK") > 0;
			default -> false;
		};
	}

	/** The ways to send a command. */
	public enum Kind {

		/** Goes to the owner of its one key. */
		ONE_KEY,

		/** Scans one key, and starts again if that key changes owner. */
		KEY_CURSOR,

		/** Needs all its keys on one shard. */
		SAME_SHARD,

		/** Needs all its keys on one shard, and may have none. */
		SCRIPT,

		/**
		 * Runs on its destination's shard, on copies of the inputs that are elsewhere.
		 */
		STORE,

		/** The same, and needs the keys that its patterns lead to on that shard. */
		SORT,

		/** Needs all its keys on one shard, and waits on a connection of its own. */
		BLOCKING,

		/** Runs as it is on one shard, and in parts or steps across several. */
		SPLIT,

		/** Goes to the shard that its channel hashes to. */
		CHANNEL,

		/** Goes to all shards. */
		EVERY_SHARD,

		/** Waits on the shards that its connection has written to. */
		WRITTEN_SHARDS,

		/** Has the same answer on every shard. */
		ANY_SHARD,

		/** Is about one server, which the caller must name if there are several. */
		NAMED_SHARD,

		/** Is never sent. */
		REFUSED

	}

}
