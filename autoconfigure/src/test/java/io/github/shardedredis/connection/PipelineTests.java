package io.github.shardedredis.connection;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisPipelineException;
import org.springframework.data.redis.core.Cursor;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.ScanOptions;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.Capabilities;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.Relay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

/**
 * Tests for pipelines, blocking commands and large sizes.
 */
class PipelineTests extends ThreeShards {

	@Test
	void failuresAndRefusalsStandAmongTheResults() {
		RedisPipelineException failure = catchThrowableOfType(RedisPipelineException.class,
				() -> pipeline((connection) -> {
					raw(connection, "MSET", this.a, "1", this.b, "x");
					raw(connection, "INCR", this.b);
					connection.keyCommands().rename(this.a.getBytes(), this.c.getBytes());
					raw(connection, "RPOPLPUSH", this.c, this.a);
					raw(connection, "INCR", this.c);
					connection.serverCommands().dbSize();
					connection.ping();
					connection.publish(this.a.getBytes(), this.a.getBytes());
				}));
		assertThat(failure.getPipelineResult())
			.map((result) -> (result instanceof Exception error) ? error.getMessage().split(" ")[0]
					: SafeEncoder.encodeObject(result))
			.containsExactly("OK", "ERR", "RPOPLPUSH", 2L, 2L, "PONG", 0L);
	}

	@Test
	void messageIsPublishedAfterTheWritesBeforeIt() throws Exception {
		Relay relay = relay(1);
		Jedis publisher = server(2);
		publisher.configResetStat();
		relay.stopReading();
		Future<?> sent = this.threads.submit(() -> pipeline((connection) -> {
			raw(connection, "SET", this.b, "value");
			connection.publish(this.c.getBytes(), this.b.getBytes());
			raw(connection, "SET", this.c, "later");
		}));
		await().atMost(PATIENCE).until(() -> publisher.exists(this.c));
		assertThat(publisher.info("commandstats")).doesNotContain("cmdstat_publish");
		relay.resume();
		sent.get();
		assertThat(publisher.info("commandstats")).contains("cmdstat_publish");
	}

	@Test
	void shardThatIsDownFailsOnlyItsOwnCalls() {
		takeDown(1);
		RedisPipelineException failure = catchThrowableOfType(RedisPipelineException.class, () -> pipeline(
				(connection) -> Stream.of(this.a, this.b, this.c).forEach((key) -> raw(connection, "INCR", key))));
		assertThat(failure.getPipelineResult()).hasSize(3).startsWith(1L).endsWith(1L);
		assertThat(failure.getPipelineResult().get(1)).isInstanceOf(ShardUnavailableException.class);
	}

	@Test
	void slowShardDoesNotKeepTheOthersFromTheirPart() throws Exception {
		Relay relay = relay(0);
		call(RedisConnection::ping);
		relay.stopReading();
		Future<List<Object>> results = this.threads.submit(() -> pipeline(
				(connection) -> Stream.of(this.a, this.b, this.c).forEach((key) -> raw(connection, "INCR", key))));
		Jedis last = server(2);
		await().atMost(PATIENCE).until(() -> last.exists(this.c));
		assertThat(results).isNotDone();
		relay.resume();
		assertThat(results.get()).containsExactly(1L, 1L, 1L);
	}

	@Test
	void argumentsMayBeReusedBeforeThePipelineCloses() {
		byte[] buffer = new byte[1];
		Map<byte[], byte[]> entries = new HashMap<>();
		pipeline((connection) -> {
			for (buffer[0] = 'a'; buffer[0] <= 'f'; buffer[0]++) {
				entries.put(buffer, buffer);
				connection.stringCommands().mSet(entries);
				connection.stringCommands().append(buffer, buffer);
				connection.execute("APPEND", buffer, buffer);
				entries.clear();
			}
		});
		assertThat(this.redis.opsForValue().multiGet(List.of("a", "c", "f"))).containsExactly("aaa", "ccc", "fff");
	}

	@Test
	void concurrentPipelinesShareAPoolOfOne() throws Exception {
		usePoolsOfOne(false);
		List<Callable<Object>> callers = IntStream.range(0, 8).<Callable<Object>>mapToObj((caller) -> () -> {
			List<String> keys = new ArrayList<>(List.of(this.a, this.b, this.c));
			Random random = new Random(caller);
			for (long round = 1; round <= 50; round++) {
				Collections.shuffle(keys, random);
				assertThat(pipeline((connection) -> {
					keys.forEach((key) -> raw(connection, "HINCRBY", key, "caller" + caller, "1"));
					raw(connection, "EXISTS", keys.toArray(String[]::new));
				})).containsExactly(round, round, round, 3L);
			}
			return null;
		}).toList();
		for (Future<Object> caller : this.threads.invokeAll(callers)) {
			caller.get();
		}
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void blockingCommandsHoldUpNobody(boolean autoPipelining) throws Exception {
		usePoolsOfOne(autoPipelining);
		String list = "{" + this.a + "}list";
		String stream = "{" + this.a + "}stream";
		boolean hasBlmpop = Capabilities.knows(server(0), "BLMPOP");
		List<Future<Object>> waiters = Stream
			.<Callable<Object>>of(() -> this.redis.opsForList().leftPop(list, PATIENCE), () -> raw("blpop", list, "0"),
					() -> hasBlmpop ? raw("BLMPOP", "0", "1", list, "LEFT") : raw("BLPOP", list, "0"),
					() -> pipeline((connection) -> raw(connection, "BRPOP", list, "0")),
					() -> raw("XREAD", "block", "0", "STREAMS", stream, "$"))
			.map(this.threads::submit)
			.toList();
		Jedis owner = server(0);
		await().atMost(PATIENCE).until(() -> owner.info("clients").contains("blocked_clients:5"));
		assertThat(this.redis.opsForValue().increment(this.a)).isOne();
		this.redis.opsForList().rightPushAll(list, "item", "item", "item", "item");
		this.redis.opsForStream().add(stream, Map.of("item", "1"));
		for (Future<Object> waiter : waiters) {
			assertThat(waiter.get()).asString().contains("item");
		}
	}

	@Test
	void multiGetOfAHundredThousandKeys() {
		Map<String, String> values = values(100_000);
		this.redis.opsForValue().multiSet(values);
		assertThat(this.redis.opsForValue().multiGet(values.keySet())).isEqualTo(List.copyOf(values.values()));
		assertThat(this.redis.delete(values.keySet())).isEqualTo(100_000);
	}

	@Test
	void pipelineOfAHundredThousandCommands() {
		List<Object> results = pipeline((connection) -> IntStream.range(0, 100_000)
			.forEach((i) -> connection.stringCommands().incr(("k" + i % 1000).getBytes())));
		assertThat(results).isEqualTo(LongStream.range(0, 100_000).map((i) -> i / 1000 + 1).boxed().toList());
	}

	@Test
	void valueOfFiftyMegabytes() {
		byte[] value = new byte[50 << 20];
		new Random(1).nextBytes(value);
		call((connection) -> connection.stringCommands().set(this.a.getBytes(), value));
		byte[] read = call((connection) -> connection.stringCommands().get(this.a.getBytes()));
		assertThat(Arrays.mismatch(read, value)).isEqualTo(-1);
	}

	@Test
	void scanOfAMillionKeys() {
		// The tags put each server's keys where they belong.
		List<String> tags = List.of(this.a, this.b, this.c);
		IntStream.range(0, 3).parallel().forEach((shard) -> {
			try (Jedis server = shards.get(shard).client()) {
				for (int from = shard; from < 1_000_000; from += 30_000) {
					server.eval(
							"for i = ARGV[2], math.min(ARGV[2] + 29999, 999999), 3 do"
									+ " redis.call('SET', string.format('%s%d', ARGV[1], i), '') end",
							0, "{" + tags.get(shard) + "}", "" + from);
				}
			}
		});
		BitSet seen = new BitSet();
		try (Cursor<String> cursor = this.redis.scan(ScanOptions.NONE)) {
			cursor.forEachRemaining((key) -> seen.set(Integer.parseInt(key.substring(key.indexOf('}') + 1))));
		}
		assertThat(seen.cardinality()).isEqualTo(1_000_000);
	}

	private List<Object> pipeline(Consumer<RedisConnection> calls) {
		return this.redis.executePipelined((RedisCallback<Object>) (connection) -> {
			calls.accept(connection);
			return null;
		});
	}

}
