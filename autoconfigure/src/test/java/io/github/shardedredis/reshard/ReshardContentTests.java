package io.github.shardedredis.reshard;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;
import org.springframework.data.redis.connection.RedisStringCommands;
import org.springframework.data.redis.core.RedisCallback;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.StreamEntryID;
import redis.clients.jedis.params.SetParams;
import redis.clients.jedis.params.XReadGroupParams;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.Capabilities;
import io.github.shardedredis.Instance;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardListener;
import io.github.shardedredis.topology.Phase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

/**
 * Tests for what a key is like after its move, also if the mover is held up on the way.
 */
class ReshardContentTests extends ReshardFixture {

	/** A pull first asks whether the key exists, and then dumps it. */
	private static final int DUMP_CALL = 2;

	@Test
	void everyTypeKeepsItsContentAndDeadline() throws Exception {
		String tag = "{" + movingKey("t") + "}";
		String owner = oldOwner(tag);
		on(owner, (client) -> fill(client, tag));
		List<Object> content = on(owner, (client) -> content(client, tag));
		long deadline = System.currentTimeMillis() + 3_600_000;
		on(owner, (client) -> client.pexpireAt(tag + "hash", deadline));
		result(app().resharder().start());
		assertThat(on(TARGET, (client) -> content(client, tag)).toArray()).isEqualTo(content.toArray());
		long before = System.currentTimeMillis();
		long ttl = on(TARGET, (client) -> client.pttl(tag + "hash"));
		assertThat(ttl).isBetween(deadline - System.currentTimeMillis(), deadline + 100 - before);
		assertThat(on(TARGET, (client) -> client.pttl(tag + "list")).longValue()).isEqualTo(-1);
		assertThat(on(owner, (client) -> client.keys(tag + "*")).size()).isZero();
	}

	private static Object fill(Jedis client, String tag) {
		client.set(tag + "empty", "");
		client.rpush(tag + "list", "b", "a", "b");
		client.sadd(tag + "set", "x", "y");
		client.hset(tag + "hash", Map.of("f", "1", "g", "2"));
		client.pexpire(tag + "hash", Duration.ofDays(60).toMillis());
		client.zadd(tag + "zset", Map.of("low", Double.NEGATIVE_INFINITY, "tenth", 0.1));
		client.pfadd(tag + "hll", "a", "b", "c");
		client.geoadd(tag + "geo", 13.4, 52.5, "here");
		client.setbit(tag + "bits", 1000, true);
		for (int i = 1; i <= 3; i++) {
			client.xadd(tag + "stream", new StreamEntryID(i, 0), Map.of("n", "" + i));
		}
		client.xgroupCreate(tag + "stream", "group", new StreamEntryID(), false);
		return client.xreadGroup("group", "reader", XReadGroupParams.xReadGroupParams().count(2),
				Map.of(tag + "stream", StreamEntryID.XREADGROUP_UNDELIVERED_ENTRY));
	}

	private static List<Object> content(Jedis client, String tag) {
		return List.of(client.get(tag + "empty"), client.lrange(tag + "list", 0, -1), client.smembers(tag + "set"),
				client.hgetAll(tag + "hash"), client.zrangeWithScores(tag + "zset", 0, -1), client.pfcount(tag + "hll"),
				client.geohash(tag + "geo", "here"), client.bitpos(tag + "bits", true),
				client.xrange(tag + "stream", "-", "+").toString(),
				client.xinfoGroups(tag + "stream").get(0).getGroupInfo(),
				client.xpending(tag + "stream", "group").getConsumerMessageCount());
	}

	@Test
	void binaryKeysAndAFiftyMegabyteValueArrive() throws Exception {
		Random random = new Random(1);
		List<byte[]> keys = Stream.generate(() -> bytes(random, random.nextInt(1, 400)))
			.limit(200)
			.collect(Collectors.toCollection(ArrayList::new));
		keys.add(new byte[0]);
		byte[] big = SafeEncoder.encode(movingKey("big"));
		byte[] value = bytes(random, 50 * 1024 * 1024);
		App app = app();
		RedisStringCommands strings = closing(app.instance().factory().getConnection()).stringCommands();
		keys.forEach((key) -> strings.set(key, key));
		strings.pSetEx(big, Duration.ofDays(60).toMillis(), value);
		long deadline = deadlineOn(BEFORE.shardFor(big).name(), big);
		result(app.resharder().start());
		assertThat(strings.mGet(keys.toArray(byte[][]::new))).containsExactlyElementsOf(keys);
		assertThat(Arrays.equals(strings.get(big), value)).isTrue();
		assertThat(deadlineOn(TARGET, big)).isBetween(deadline, deadline + 100);
		assertIntact(app);
	}

	private static byte[] bytes(Random random, int length) {
		byte[] bytes = new byte[length];
		random.nextBytes(bytes);
		return bytes;
	}

	@Test
	void halfASecondToLiveIsNeitherCutShortNorLost() {
		Instance instance = moving();
		// A busy machine can take longer than that, which proves nothing.
		eventually().until(() -> {
			String key = movingKey(UUID.randomUUID().toString());
			long deadline = setExpiring(key, 500);
			pull(instance, key);
			long moved = deadlineOn(TARGET, SafeEncoder.encode(key));
			if (moved == -2) {
				assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(deadline);
				return false;
			}
			assertThat(moved).isBetween(deadline, deadline + 100);
			return true;
		});
	}

	@Test
	void pauseAfterTheDumpDoesNotShiftTheDeadline() {
		Instance instance = moving();
		String key = movingKey("lease");
		long deadline = setExpiring(key, 600_000);
		afterDump(instance, key, () -> Waits.pause(300));
		assertThat(pull(instance, key)).isEqualTo("value");
		assertThat(deadlineOn(TARGET, SafeEncoder.encode(key))).isBetween(deadline, deadline + 100);
	}

	private long setExpiring(String key, long millis) {
		long deadline = System.currentTimeMillis() + millis;
		on(oldOwner(key), (client) -> client.set(key, "value", SetParams.setParams().pxAt(deadline)));
		return deadline;
	}

	@Test
	void keyEvictedAndDeletedAfterItsDumpDoesNotReturn() {
		Instance instance = moving();
		Instance other = bystander();
		String key = movingKey("k");
		afterDump(instance, key, () -> {
			on(oldOwner(key), (client) -> client.del(key));
			other.template().delete(key);
		});
		assertThat(pull(instance, key)).isNull();
	}

	@Test
	void keyDeletedAfterTheReshardDoesNotReturnWithALateMover() {
		Instance instance = moving();
		String key = movingKey("k");
		afterDump(instance, key, () -> {
			App other = app();
			assertThat(other.resharder().start()).succeedsWithin(PATIENCE);
			other.redis().delete(key);
		});
		assertThat(pull(instance, key)).isNull();
	}

	@Test
	void callersOfOneLargeKeyFetchItOnce() throws Exception {
		Instance instance = moving();
		String key = movingKey("big");
		int size = 4_000_000;
		on(oldOwner(key), (client) -> client.set(SafeEncoder.encode(key), bytes(new Random(1), size)));
		CyclicBarrier together = new CyclicBarrier(16);
		List<Future<Long>> lengths = Stream.generate(() -> inBackground(() -> {
			together.await();
			return instance.template().opsForValue().size(key);
		})).limit(together.getParties()).toList();
		for (Future<Long> length : lengths) {
			assertThat(result(length)).isEqualTo(size);
		}
		Map<String, String> stats = Replies
			.info(on(oldOwner(key), (client) -> client.sendCommand(Protocol.Command.INFO)));
		assertThat(Long.parseLong(stats.get("total_net_output_bytes"))).isLessThan(2 * size);
	}

	/** Unlike {@code GET}, this moves the key before it reads it. */
	private static String pull(Instance instance, String key) {
		Object value = instance.template()
			.execute((RedisCallback<Object>) (connection) -> connection.execute("GETEX", SafeEncoder.encode(key)));
		return (String) SafeEncoder.encodeObject(value);
	}

	private Instance moving() {
		Instance instance = bystander();
		driveTo(Phase.MOVING, instance);
		return instance;
	}

	/**
	 * Runs an action on the thread that pulls a key, between its dump and its restore.
	 */
	private static void afterDump(Instance instance, String key, Runnable action) {
		AtomicInteger calls = new AtomicInteger();
		instance.factory().setShardListener((shard) -> new ShardListener() {

			@Override
			public void completed(int commands, int errors, long nanos) {
				if (shard.equals(oldOwner(key)) && calls.incrementAndGet() == DUMP_CALL) {
					action.run();
				}
			}

			@Override
			public void flushed(int commands) {
			}

		});
	}

	private long deadlineOn(String shard, byte[] key) {
		assumeThat(on(shard, (client) -> Capabilities.knows(client, "PEXPIRETIME")).booleanValue()).as("Redis 7")
			.isTrue();
		return on(shard, (client) -> client.pexpireTime(key));
	}

}
