package io.github.shardedredis.integration;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration;
import org.springframework.boot.cache.autoconfigure.RedisCacheManagerBuilderCustomizer;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.data.redis.cache.BatchStrategies;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.StringRedisTemplate;

import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

class CacheTests {

	@AutoClose
	private static RedisShards shards;

	private final WebApplicationContextRunner application = Applications.on(shards, CacheAutoConfiguration.class)
		.withUserConfiguration(Caching.class);

	@BeforeAll
	static void startShards() {
		shards = RedisShards.start(3);
	}

	@AfterEach
	void flush() {
		shards.flushAll();
	}

	@ParameterizedTest
	@ValueSource(classes = { Caching.class, Scanning.class, Locking.class })
	void cachesOnEveryShardAndEvictsFromAll(Class<?> writer) {
		this.application.withUserConfiguration(writer).run((context) -> {
			Prices prices = context.getBean(Prices.class);
			context.getBean(CacheManager.class).getCache("other").put("kept", "v");
			for (int round = 0; round < 2; round++) {
				IntStream.range(0, 300).forEach((id) -> assertThat(prices.of(id)).isEqualTo("price " + id));
			}
			assertThat(prices.loads()).isEqualTo(300);
			assertThat(cached()).noneMatch(Set::isEmpty);
			prices.forget(7);
			assertThat(cached().stream().flatMap(Set::stream)).hasSize(299).doesNotContain("prices::7");
			context.getBean(StringRedisTemplate.class).executePipelined((RedisCallback<Object>) (connection) -> {
				IntStream.range(300, 6000)
					.forEach((id) -> connection.stringCommands().set(("prices::" + id).getBytes(), new byte[1]));
				return null;
			});
			prices.forgetAll();
			assertThat(cached()).allMatch(Set::isEmpty);
			assertThat(context.getBean(CacheManager.class).getCache("other").get("kept", String.class)).isEqualTo("v");
		});
	}

	@Test
	void entriesExpireOnEveryShard() {
		this.application.withPropertyValues("spring.cache.redis.time-to-live=200ms").run((context) -> {
			Prices prices = context.getBean(Prices.class);
			IntStream.range(0, 30).forEach(prices::of);
			Applications.patiently().untilAsserted(() -> assertThat(cached()).allMatch(Set::isEmpty));
			IntStream.range(0, 30).forEach(prices::of);
			assertThat(prices.loads()).isEqualTo(60);
		});
	}

	@Test
	void lockingWriterLoadsEachValueOnce() {
		this.application.withUserConfiguration(Locking.class).run((context) -> {
			Prices prices = context.getBean(Prices.class);
			SimpleAsyncTaskExecutor threads = new SimpleAsyncTaskExecutor();
			IntStream.range(0, 4)
				.mapToObj((thread) -> threads.submitCompletable(() -> IntStream.range(0, 30)
					.forEach((id) -> assertThat(prices.synchronizedOf(id)).isEqualTo("price " + id))))
				.toList()
				.forEach((done) -> assertThat(done).succeedsWithin(60, TimeUnit.SECONDS));
			assertThat(prices.loads()).isEqualTo(30);
			assertThat(cached()).noneMatch(Set::isEmpty);
			assertThat(Applications.keysByShard(shards, 0, "*~lock")).allMatch(Set::isEmpty);
		});
	}

	@Test
	void futuresAreNotCached() {
		this.application.run((context) -> assertThatExceptionOfType(UnsupportedOperationException.class)
			.isThrownBy(() -> context.getBean(Prices.class).later(1)));
	}

	private static List<Set<String>> cached() {
		return Applications.keysByShard(shards, 0, "prices::*");
	}

	@Configuration(proxyBeanMethods = false)
	@EnableCaching
	static class Caching {

		@Bean
		Prices prices() {
			return new Prices();
		}

	}

	@Configuration(proxyBeanMethods = false)
	static class Scanning {

		@Bean
		RedisCacheManagerBuilderCustomizer clearByScan(RedisConnectionFactory factory) {
			return (builder) -> builder
				.cacheWriter(RedisCacheWriter.nonLockingRedisCacheWriter(factory, BatchStrategies.scan(1000)));
		}

	}

	@Configuration(proxyBeanMethods = false)
	static class Locking {

		@Bean
		RedisCacheManagerBuilderCustomizer locking(RedisConnectionFactory factory) {
			return (builder) -> builder.cacheWriter(RedisCacheWriter.lockingRedisCacheWriter(factory));
		}

	}

	static class Prices {

		private final AtomicInteger loads = new AtomicInteger();

		@Cacheable("prices")
		public String of(int id) {
			this.loads.incrementAndGet();
			return "price " + id;
		}

		@Cacheable(cacheNames = "prices", sync = true)
		public String synchronizedOf(int id) {
			return of(id);
		}

		@Cacheable("prices")
		public CompletableFuture<String> later(int id) {
			return CompletableFuture.completedFuture(of(id));
		}

		@CacheEvict("prices")
		public void forget(int id) {
		}

		@CacheEvict(cacheNames = "prices", allEntries = true)
		public void forgetAll() {
		}

		public int loads() {
			return this.loads.get();
		}

	}

}
