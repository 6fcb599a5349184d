package io.github.shardedredis.demo;

import java.security.SecureRandom;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.stream.Collectors;

import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.RedisConnection;

import io.github.shardedredis.ShardedRedisTemplate;

/**
 * The demo's manners on the user's servers: it makes sure of room, gives its keys an
 * expiry, and deletes them when it leaves.
 */
final class Guest implements AutoCloseable {

	private static final Duration EXPIRY = Duration.ofHours(1);

	/** A generous guess, with the entry for the expiry. */
	private static final int BYTES_PER_KEY = 256;

	private final ShardedRedisTemplate<String, String> redis;

	private final Ledger ledger;

	private final Terminal terminal;

	Guest(ShardedRedisTemplate<String, String> redis, Ledger ledger, Terminal terminal) {
		this.redis = redis;
		this.ledger = ledger;
		this.terminal = terminal;
		terminal.line("These servers are yours: the demo keeps to %s*", ledger.prefix());
		redis.executeOnEachShard(Guest::freeBytes).forEach(this::requireRoom);
	}

	static String newPrefix() {
		return "sharded-redis-demo:" + HexFormat.of().toHexDigits(new SecureRandom().nextInt()) + ":";
	}

	private static Long freeBytes(RedisConnection shard) {
		Properties memory = Objects.requireNonNull(shard.serverCommands().info("memory"));
		long limit = Long.parseLong(memory.getProperty("maxmemory", "0"));
		return (limit > 0) ? limit - Long.parseLong(memory.getProperty("used_memory")) : Long.MAX_VALUE;
	}

	/** Shards may be databases of one server, so each needs room for all the keys. */
	private void requireRoom(String shard, long freeBytes) {
		if (freeBytes < (long) BYTES_PER_KEY * this.ledger.size()) {
			throw DemoException.failure("Shard " + shard + " is so close to its maxmemory that the demo could evict "
					+ "your keys. Nothing was written. Use fewer --keys, or other servers.");
		}
	}

	void write(String key, String value) {
		this.redis.opsForValue().set(key, value, EXPIRY);
	}

	/** A shard that is down does not keep the others from being cleaned. */
	@Override
	public void close() {
		this.terminal.heading("Clean up");
		Set<String> unclean = new ConcurrentSkipListSet<>();
		new Batches(this.terminal).run(this.ledger.size(),
				(from, to) -> this.ledger.keys(from, to)
					.stream()
					.collect(Collectors.groupingBy((key) -> this.redis.shardFor(key).name()))
					.forEach((shard, keys) -> delete(shard, keys, unclean)));
		if (!unclean.isEmpty()) {
			throw DemoException.failure("Could not delete " + this.ledger.prefix() + "* on "
					+ String.join(", ", unclean) + ". Those keys expire within an hour.");
		}
		this.terminal.success("deleted %s*", this.ledger.prefix());
	}

	private void delete(String shard, List<String> keys, Set<String> unclean) {
		try {
			if (!unclean.contains(shard)) {
				this.redis.delete(keys);
			}
		}
		catch (DataAccessException ex) {
			unclean.add(shard);
		}
	}

}
