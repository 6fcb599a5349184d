package io.github.shardedredis.autoconfigure;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.function.Supplier;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Configuration;
import org.springframework.dao.DataAccessException;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

class MissWhenDownTests {

	@AutoClose
	private final RedisShards shards = RedisShards.start(1);

	private final ApplicationContextRunner strict = Runners.on(this.shards)
		.withConfiguration(AutoConfigurations.of(CacheAutoConfiguration.class))
		.withUserConfiguration(Caching.class, Prices.class);

	private final ApplicationContextRunner lenient = this.strict
		.withPropertyValues("sharded.redis.cache.miss-when-down=true");

	private final AtomicInteger loads = new AtomicInteger();

	@Test
	void throwsByDefault() {
		this.strict.run((context) -> {
			this.shards.get(0).stop();
			assertThatExceptionOfType(ShardUnavailableException.class)
				.isThrownBy(() -> context.getBean(Prices.class).plain("a", this.loads::incrementAndGet));
		});
	}

	@Test
	void readsMissWhileEvictionsAndUpdatesThrow() {
		this.lenient.run((context) -> {
			Prices prices = context.getBean(Prices.class);
			Supplier<List<Integer>> readAll = () -> List.of(prices.plain("a", this.loads::incrementAndGet),
					prices.sync("b", this.loads::incrementAndGet),
					prices.namedManager("c", this.loads::incrementAndGet));
			assertThat(readAll.get()).containsExactly(1, 2, 3);
			assertThat(readAll.get()).containsExactly(1, 2, 3);
			this.shards.get(0).stop();
			assertThat(readAll.get()).containsExactly(4, 5, 6);
			assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> prices.evict("a"));
			assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> prices.update("a"));
			assertThatIllegalStateException().isThrownBy(() -> prices.sync("b", () -> {
				throw new IllegalStateException("the method's own");
			})).withMessage("the method's own");
		});
	}

	@ParameterizedTest
	@ValueSource(booleans = { false, true })
	void shardThatDiesWhileTheMethodRunsDoesNotRunItAgain(boolean sync) {
		this.lenient.run((context) -> {
			IntSupplier load = () -> {
				this.shards.get(0).stop();
				return this.loads.incrementAndGet();
			};
			Prices prices = context.getBean(Prices.class);
			assertThat(sync ? prices.sync("a", load) : prices.plain("a", load)).isOne();
			assertThat(this.loads).hasValue(1);
		});
	}

	@Test
	void conditionsStillApplyAndOtherErrorsStillThrow() {
		this.lenient.run((context) -> {
			Prices prices = context.getBean(Prices.class);
			prices.plain("a", () -> -1);
			prices.plain("", () -> 1);
			try (Jedis client = this.shards.get(0).client()) {
				assertThat(client.keys("prices*")).isEmpty();
				client.lpush("prices::a", "a list");
			}
			assertThatExceptionOfType(DataAccessException.class).isThrownBy(() -> prices.plain("a", () -> 1))
				.withStackTraceContaining("WRONGTYPE");
		});
	}

	@Configuration(proxyBeanMethods = false)
	@EnableCaching
	static class Caching {

	}

	static class Prices {

		@Cacheable(cacheNames = "prices", key = "#p0", condition = "!#p0.empty", unless = "#result < 0")
		public int plain(String key, IntSupplier load) {
			return load.getAsInt();
		}

		@Cacheable(cacheNames = "prices", key = "#p0", sync = true)
		public int sync(String key, IntSupplier load) {
			return load.getAsInt();
		}

		@Cacheable(cacheNames = "prices", key = "#p0", cacheManager = "cacheManager")
		public int namedManager(String key, IntSupplier load) {
			return load.getAsInt();
		}

		@CacheEvict("prices")
		public void evict(String key) {
		}

		@CachePut("prices")
		public int update(String key) {
			return 0;
		}

	}

}
