package io.github.shardedredis.integration;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.connection.stream.Consumer;
import org.springframework.data.redis.connection.stream.MapRecord;
import org.springframework.data.redis.connection.stream.ReadOffset;
import org.springframework.data.redis.connection.stream.StreamOffset;
import org.springframework.data.redis.core.StreamOperations;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.data.redis.stream.StreamMessageListenerContainer;
import org.springframework.data.redis.stream.StreamMessageListenerContainer.StreamMessageListenerContainerOptions;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;

class StreamAndScriptTests {

	@AutoClose
	private final RedisShards shards = RedisShards.start(3);

	@AutoClose
	private final Instance instance = Instance.of(this.shards.servers()).start();

	private final List<String> keys = this.instance.factory()
		.getShardNames()
		.stream()
		.map((shard) -> this.instance.keyOn(shard, "k"))
		.toList();

	@Test
	void streamContainerReadsEveryShardInOrderAloneAndInAGroup() {
		StreamOperations<String, String, String> streams = this.instance.template().opsForStream();
		Queue<MapRecord<String, String, String>> alone = new ConcurrentLinkedQueue<>();
		Queue<MapRecord<String, String, String>> inGroup = new ConcurrentLinkedQueue<>();
		var container = StreamMessageListenerContainer.create(this.instance.factory(),
				StreamMessageListenerContainerOptions.builder().pollTimeout(Duration.ofMillis(100)).build());
		for (String key : this.keys) {
			streams.createGroup(key, ReadOffset.from("0"), "group");
			container.receive(StreamOffset.fromStart(key), alone::add);
			container.receive(Consumer.from("group", "one"), StreamOffset.create(key, ReadOffset.lastConsumed()),
					(record) -> {
						streams.acknowledge("group", record);
						inGroup.add(record);
					});
		}
		container.start();
		List<String> numbers = IntStream.range(0, 100).mapToObj(Integer::toString).toList();
		try {
			numbers.forEach((number) -> this.keys.forEach((key) -> streams.add(key, Map.of("n", number))));
			Applications.patiently().until(() -> alone.size() >= 300 && inGroup.size() >= 300);
		}
		finally {
			container.stop();
		}
		for (String key : this.keys) {
			assertThat(List.of(alone, inGroup))
				.allSatisfy((records) -> assertThat(records).filteredOn((record) -> key.equals(record.getStream()))
					.map((record) -> record.getValue().get("n"))
					.isEqualTo(numbers));
			assertThat(streams.pending(key, "group").getTotalPendingMessages()).isZero();
		}
	}

	@Test
	void scriptRunsOnceAfterOneShardsScriptsAreFlushed() {
		RedisScript<Long> script = RedisScript.of("return redis.call('INCR', KEYS[1])", Long.class);
		assertThat(this.keys).map((key) -> this.instance.template().execute(script, List.of(key))).containsOnly(1L);
		try (Jedis client = this.shards.get(1).client()) {
			client.scriptFlush();
			assertThat(this.keys).map((key) -> this.instance.template().execute(script, List.of(key))).containsOnly(2L);
			assertThat(client.scriptExists(script.getSha1())).isTrue();
		}
	}

}
