package io.github.shardedredis.connection;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

/**
 * How one Redis command is sent to shards.
 *
 * @param spread what becomes of it when its keys are on several shards
 * @param broadcast how it is run on every shard
 * @param advice what to do instead, if it is refused
 */
record Route(Kind kind, KeyFinder keys, @Nullable Spread spread, @Nullable Broadcast broadcast, String advice) {

	static Route of(Kind kind) {
		return of(kind, KeyFinder.NONE);
	}

	static Route of(Kind kind, KeyFinder keys) {
		return new Route(kind, keys, null, null, "");
	}

	static Route split(KeyFinder keys, Spread spread) {
		return new Route(Kind.SPLIT, keys, spread, null, "");
	}

	static Route everyShard(Broadcast broadcast) {
		return new Route(Kind.EVERY_SHARD, KeyFinder.NONE, null, broadcast, "");
	}

	static Route refused(String advice) {
		return new Route(Kind.REFUSED, KeyFinder.NONE, null, null, advice);
	}

	enum Kind {

		/** Goes to the owner of its one key. */
		ONE_KEY,

		/** Scans one key, and starts again if that key changes owner. */
		KEY_CURSOR,

		/** Needs all its keys on one shard. */
		SAME_SHARD,

		/** Needs all its keys on one shard, and may have none. */
		SCRIPT,

		/** Needs its keys, and those that its patterns lead to, on one shard. */
		SORT,

		/** Needs all its keys on one shard, and waits on a connection of its own. */
		BLOCKING,

		/** Runs as it is on one shard, and in parts or steps across several. */
		SPLIT,

		/** Goes to the shard that its channel hashes to. */
		CHANNEL,

		/** Goes to all shards. */
		EVERY_SHARD,

		/** Has the same answer on every shard. */
		ANY_SHARD,

		/** Is about one server, which the caller must name. */
		NAMED_SHARD,

		/** Is never sent. */
		REFUSED

	}

	@FunctionalInterface
	interface Spread {

		Plan plan(Router router, KeyedCommand command);

	}

	@FunctionalInterface
	interface Broadcast {

		@Nullable Object run(Targets targets, CommandArguments command);

	}

}
