package io.github.shardedredis;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.dao.InvalidDataAccessApiUsageException;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.core.Cursor;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.ScanOptions;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

/**
 * Tests for {@link ShardedRedisTemplate}.
 */
class ShardedRedisTemplateTests {

	private static RedisShards shards;

	private static Instance instance;

	private static ShardedRedisTemplate<String, String> template;

	@BeforeAll
	static void start() {
		shards = RedisShards.start(3);
		instance = Instance.of(shards.servers()).start();
		template = instance.template();
	}

	@AfterAll
	static void stop() {
		instance.close();
		shards.close();
	}

	@BeforeEach
	void flush() {
		template.execute((RedisCallback<Object>) (connection) -> {
			connection.serverCommands().flushDb();
			return null;
		});
	}

	@Test
	void eachKeyIsStoredOnTheShardThatShardForNames() {
		Map<String, String> values = values(300);
		values.forEach(template.opsForValue()::set);
		for (int i = 0; i < 3; i++) {
			try (Jedis server = shards.get(i).client()) {
				for (String key : values.keySet()) {
					assertThat(server.get(key))
						.isEqualTo(template.shardFor(key).name().equals("shard-" + i) ? values.get(key) : null);
				}
			}
		}
	}

	@Test
	void shardForUsesTheKeySerializer() {
		ShardedRedisTemplate<Object, Object> serializing = new ShardedRedisTemplate<>(instance.factory());
		serializing.afterPropertiesSet();
		for (int key = 0; key < 20; key++) {
			serializing.opsForValue().set(key, "v");
			Long size = serializing.executeOnShard(serializing.shardFor(key).name(),
					(connection) -> connection.serverCommands().dbSize());
			assertThat(size).isOne();
			serializing.delete(key);
		}
	}

	@Test
	void splitCommandsKeepOrderDuplicatesAndGaps() {
		template.opsForValue().multiSet(values(20));
		List<String> keys = List.of("k7", "missing", "k1", "k7", "k19", "k2", "k3");
		assertThat(template.opsForValue().multiGet(keys)).containsExactly("v7", null, "v1", "v7", "v19", "v2", "v3");
		assertThat(template.countExistingKeys(keys)).isEqualTo(6);
		assertThat(template.delete(keys)).isEqualTo(5);
		assertThat(template.unlink(values(20).keySet())).isEqualTo(15);
	}

	@Test
	void eachShardSeesOnlyItsOwnKeys() {
		template.opsForValue().multiSet(values(100));
		Map<String, Set<byte[]>> keys = template
			.executeOnEachShard((connection) -> connection.keyCommands().keys("*".getBytes()));
		assertThat(keys).containsOnlyKeys("shard-0", "shard-1", "shard-2");
		assertThat(keys.values().stream().mapToInt(Set::size).sum()).isEqualTo(100);
		keys.forEach((shard, own) -> assertThat(own)
			.allMatch((key) -> template.shardFor(new String(key)).name().equals(shard)));
	}

	@Test
	void oneShardsConnectionRefusesAnothersKey() {
		byte[] key = instance.keyOn("shard-1", "k").getBytes();
		assertThatExceptionOfType(InvalidDataAccessApiUsageException.class)
			.isThrownBy(
					() -> template.executeOnShard("shard-0", (connection) -> connection.stringCommands().set(key, key)))
			.withMessageContaining("belongs to 'shard-1'");
		assertThatIllegalArgumentException().isThrownBy(() -> template.executeOnShard("shard-9", RedisConnection::ping))
			.withMessageContaining("[shard-0, shard-1, shard-2]");
	}

	@Test
	void pipelinesAndScansSpanShards() {
		List<Object> results = template.executePipelined((RedisCallback<Object>) (connection) -> {
			for (int i = 0; i < 50; i++) {
				connection.stringCommands().incrBy(("k" + i).getBytes(), i);
			}
			return null;
		});
		assertThat(results).isEqualTo(LongStream.range(0, 50).boxed().toList());
		try (Cursor<String> cursor = template.scan(ScanOptions.scanOptions().count(7).build())) {
			assertThat(cursor.stream().collect(Collectors.toSet())).isEqualTo(values(50).keySet());
		}
	}

	private static Map<String, String> values(int count) {
		return IntStream.range(0, count).boxed().collect(Collectors.toMap((i) -> "k" + i, (i) -> "v" + i));
	}

}
