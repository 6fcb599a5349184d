package io.github.shardedredis.reshard;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import io.github.shardedredis.Instance;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Tests for {@link Resharder}.
 */
class ResharderTests {

	private final RedisShards shards = RedisShards.start(5);

	@AfterEach
	void stop() {
		this.shards.close();
	}

	@Test
	void growsAndDrainsWhileCountersAreIncremented() throws Exception {
		Map<String, String> values = IntStream.range(0, 5000)
			.boxed()
			.collect(Collectors.toMap((i) -> "k" + i, (i) -> "v" + i));
		try (Instance small = Instance.of(this.shards.servers().subList(0, 3)).start()) {
			small.template().opsForValue().multiSet(values);
		}
		try (Instance driver = Instance.of(this.shards.servers()).start();
				Instance other = Instance.of(this.shards.servers()).start()) {
			Resharder resharder = new Resharder(driver.factory());
			assertThat(resharder.status().stage()).isEqualTo(ReshardStatus.Stage.PENDING);
			assertThat(resharder.plan().keys()).isBetween(1800L, 2200L);
			AtomicBoolean running = new AtomicBoolean(true);
			CompletableFuture<Long> increments = CompletableFuture.supplyAsync(() -> {
				long count = 0;
				for (; running.get(); count++) {
					assertThat(other.template().opsForValue().increment("n" + count % 500)).isEqualTo(count / 500 + 1);
				}
				return count;
			});
			resharder.start().get(60, TimeUnit.SECONDS);
			assertThat(resharder.status().stage()).isEqualTo(ReshardStatus.Stage.IDLE);
			resharder.start(ReshardOptions.DEFAULTS.withWeights(Map.of("shard-0", 0, "shard-1", 0, "shard-2", 0)))
				.get(60, TimeUnit.SECONDS);
			running.set(false);
			assertThat(increments.get(60, TimeUnit.SECONDS)).isPositive();
			assertThat(other.template().opsForValue().multiGet(values.keySet()))
				.containsExactlyElementsOf(values.values());
			assertThat(driver.factory().getShardNames()).containsExactly("shard-3", "shard-4");
			assertThat(resharder.audit().misplaced()).isZero();
			resharder.destroy();
		}
	}

}
