package io.github.shardedredis.autoconfigure;

import java.time.Duration;
import java.util.List;
import java.util.Locale;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.StringRedisTemplate;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.reshard.Resharder;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.RedisShards;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.LayoutOptions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

class ShardedRedisAutoConfigurationTests {

	@AutoClose
	private final RedisShards shards = RedisShards.start(2);

	private final ApplicationContextRunner runner = Runners.on(this.shards);

	@Test
	void addsNoBeanWithoutProperties() {
		new ApplicationContextRunner()
			.withConfiguration(AutoConfigurations.of(ShardedRedisAutoConfiguration.class,
					ShardedRedisSecondaryAutoConfiguration.class, ShardedRedisActuatorAutoConfiguration.class))
			.run((context) -> assertThat(context.getBeanDefinitionNames())
				.noneMatch((name) -> name.toLowerCase(Locale.ROOT).contains("shard")));
	}

	@Test
	void shardsAreTheDefaultConnection() {
		this.runner.withUserConfiguration(Injections.class).run((context) -> {
			assertThat(context).hasSingleBean(RedisConnectionFactory.class).hasSingleBean(Resharder.class);
			Injections injected = context.getBean(Injections.class);
			assertThat(injected.plain()).isSameAs(context.getBean(StringRedisTemplate.class));
			for (String shard : List.of("shard-0", "shard-1")) {
				String key = Runners.keyOn(context.getBean(HashRing.class), shard, "k");
				injected.sharded().opsForValue().set(key, shard);
				assertThat(injected.plain().opsForValue().get(key)).isEqualTo(shard);
				assertThat(read(this.shards.get(shard), key)).isEqualTo(shard);
			}
		});
	}

	private static String read(RedisServer server, String key) {
		try (Jedis client = server.client()) {
			return client.get(key);
		}
	}

	@ParameterizedTest
	@ValueSource(strings = { "false", "off" })
	void plainRedisStaysTheDefaultUnlessPrimary(String no) {
		try (RedisServer plain = RedisServer.start()) {
			this.runner.withUserConfiguration(Injections.class)
				.withPropertyValues("sharded.redis.primary=" + no, "spring.data.redis.url=redis://" + plain.address())
				.run((context) -> {
					Injections injected = context.getBean(Injections.class);
					assertThat(injected.factory()).isNotInstanceOf(ShardedRedisConnectionFactory.class);
					injected.plain().opsForValue().set("k", "plain");
					injected.sharded().opsForValue().set("k", "sharded");
					assertThat(read(plain, "k")).isEqualTo("plain");
					assertThat(read(this.shards.get(injected.sharded().shardFor("k").name()), "k"))
						.isEqualTo("sharded");
				});
		}
	}

	@Test
	void secondServerNeedsAChoice() {
		ApplicationContextRunner both = this.runner
			.withPropertyValues("spring.data.redis.url=redis://127.0.0.1:" + RedisServer.freePort());
		both.run((context) -> assertThat(context).getFailure()
			.rootCause()
			.hasMessageContainingAll("sharded.redis.primary", "spring.data.redis.url"));
		both.withPropertyValues("sharded.redis.primary=true")
			.run((context) -> assertThat(context).getBean(RedisConnectionFactory.class)
				.isInstanceOf(ShardedRedisConnectionFactory.class));
	}

	@Test
	void serviceConnectionNeedsAChoice() {
		this.runner.withBean("container", DataRedisConnectionDetails.class, () -> new DataRedisConnectionDetails() {
		})
			.run((context) -> assertThat(context).getFailure()
				.rootCause()
				.hasMessageContainingAll("sharded.redis.primary", "'container'"));
	}

	@Test
	void usersFactoryStaysTheDefaultUnlessOursIsAskedFor() {
		ApplicationContextRunner own = this.runner.withUserConfiguration(Injections.class)
			.withBean("own", JedisConnectionFactory.class, () -> new JedisConnectionFactory(
					new RedisStandaloneConfiguration("127.0.0.1", this.shards.get(0).port())));
		own.run((context) -> assertThat(context.getBean(Injections.class).factory()).isSameAs(context.getBean("own")));
		own.withPropertyValues("sharded.redis.primary=true")
			.run((context) -> assertThat(context.getBean(Injections.class).factory())
				.isInstanceOf(ShardedRedisConnectionFactory.class));
	}

	@Test
	void yieldsToTheUsersFactory() {
		ShardedRedisConnectionFactory own = new ShardedRedisConnectionFactory(
				HashRing.of(List.of(Shard.named("only", 1))),
				List.of(ShardNode.of("only", "127.0.0.1", this.shards.get(0).port())), LayoutOptions.DEFAULTS);
		Runners.plain()
			.withPropertyValues("sharded.redis.tracing=false")
			.withBean(ShardedRedisConnectionFactory.class, () -> own)
			.run((context) -> {
				assertThat(context).hasSingleBean(RedisConnectionFactory.class);
				assertThat(context.getBean(ShardedRedisTemplate.class).getConnectionFactory()).isSameAs(own);
			});
	}

	@Test
	void yieldsToTheUsersRingAndTemplate() {
		this.runner.withUserConfiguration(OwnRingAndTemplate.class).run((context) -> {
			assertThat(context).getBeanNames(ShardedRedisTemplate.class).containsExactly("strings");
			assertThat(context.getBean(ShardedRedisConnectionFactory.class).getRing().shards())
				.extracting(Shard::weight)
				.containsExactly(5, 1);
		});
	}

	@Test
	void templateOfOtherTypesLeavesOurs() {
		this.runner.withUserConfiguration(OtherTemplate.class)
			.run((context) -> assertThat(context).getBeanNames(ShardedRedisTemplate.class)
				.containsExactly("counters", "shardedRedisTemplate"));
	}

	@Test
	void connectionDetailsAloneSupplyTheNodes() {
		ShardedRedisConnectionDetails details = () -> List.of(
				ShardedRedisConnectionDetails.Node.of("a", "127.0.0.1", this.shards.get(0).port()),
				new ShardedRedisConnectionDetails.Node("b", "redis://" + this.shards.get(1).address() + "/3", 2));
		for (ApplicationContextRunner base : List.of(Runners.plain(), this.runner)) {
			base.withBean(ShardedRedisConnectionDetails.class, () -> details).run((context) -> {
				assertThat(context.getBean(HashRing.class).shards()).containsExactly(Shard.named("a", 1),
						Shard.named("b", 2));
				assertThat(context.getBean(ShardedRedisConnectionFactory.class).getShardStatuses())
					.extracting(ShardStatus::location)
					.containsExactly(this.shards.get(0).address(), this.shards.get(1).address() + "/3");
			});
		}
	}

	@Test
	void customizerSeesEachShardAfterTheProperties() {
		this.runner.withPropertyValues("sharded.redis.client-name=shop")
			.withBean(ShardClientConfigCustomizer.class,
					() -> (shard, builder) -> builder.clientName(builder.build().getClientName() + "-" + shard))
			.run((context) -> {
				context.getBean(StringRedisTemplate.class)
					.hasKey(Runners.keyOn(context.getBean(HashRing.class), "shard-1", "k"));
				try (Jedis client = this.shards.get(1).client()) {
					assertThat(client.clientList()).contains("name=shop-shard-1");
				}
			});
	}

	@Test
	void layoutRecordIsOptionalAndHasAPrefix() {
		try (Jedis client = this.shards.get(0).client()) {
			this.runner.withPropertyValues("sharded.redis.layout-record=no")
				.run((context) -> assertThat(context).doesNotHaveBean(Resharder.class));
			assertThat(client.keys("*")).isEmpty();
			this.runner.withPropertyValues("sharded.redis.key-prefix=mine:")
				.run((context) -> assertThat(client.keys("*")).isNotEmpty().allMatch((key) -> key.startsWith("mine:")));
		}
	}

	@Test
	void autoStartNeedsTheLayoutRecord() {
		this.runner.withPropertyValues("sharded.redis.layout-record=false", "sharded.redis.reshard.auto-start-after=5m")
			.run((context) -> assertThat(context).getFailure()
				.rootCause()
				.hasMessageContainingAll("auto-start-after", "layout-record"));
	}

	@Test
	void autoStartAppliesAChangedWeight() {
		this.runner.run((context) -> assertThat(context).hasNotFailed());
		this.runner
			.withPropertyValues("sharded.redis.nodes[0].weight=3", "sharded.redis.reshard.auto-start-after=100ms")
			.run((context) -> await().atMost(Duration.ofSeconds(60))
				.until(() -> context.getBean(ShardedRedisConnectionFactory.class)
					.getRing()
					.placesLike(context.getBean(HashRing.class))));
	}

	@Test
	void startsWhileAllShardsAreDown() {
		this.shards.servers().forEach(RedisServer::stop);
		this.runner.run((context) -> assertThatExceptionOfType(DataAccessException.class)
			.isThrownBy(() -> context.getBean(StringRedisTemplate.class).opsForValue().get("k")));
	}

	@Test
	void loadsWithoutActuatorAndMicrometer() {
		this.runner
			.withClassLoader(new FilteredClassLoader("org.springframework.boot.actuate",
					"org.springframework.boot.health", "io.micrometer.core"))
			.run((context) -> assertThat(context).hasSingleBean(ShardedRedisTemplate.class)
				.doesNotHaveBean("redisHealthContributor")
				.doesNotHaveBean("shardsMetrics"));
	}

	@Test
	@ExtendWith(OutputCaptureExtension.class)
	void applicationPrintsOurAnalysisAndNoValue(CapturedOutput output) {
		assertThatThrownBy(() -> start("--sharded.redis.nodes=" + this.shards.get(0).address(),
				"--sharded.redis.pasword=hunter2"));
		assertThat(output).contains("APPLICATION FAILED TO START", "Check sharded.redis.pasword", "Correct its name")
			.doesNotContain("hunter2");
	}

	@Test
	@ExtendWith(OutputCaptureExtension.class)
	void applicationExplainsAWrongLayout(CapturedOutput output) {
		String first = this.shards.get(0).address();
		start("--sharded.redis.nodes=" + first + "," + this.shards.get(1).address());
		Throwable failure = catchThrowable(() -> start("--sharded.redis.nodes=" + first));
		LayoutException refusal = (LayoutException) NestedExceptionUtils.getMostSpecificCause(failure);
		assertThat(output).containsSubsequence("Description:", refusal.getProblem(), "Action:", refusal.getCure());
	}

	private static void start(String... arguments) {
		new SpringApplicationBuilder(Application.class).web(WebApplicationType.NONE)
			.properties("sharded.redis.timeout=20s")
			.run(arguments)
			.close();
	}

	@ImportAutoConfiguration(ShardedRedisAutoConfiguration.class)
	static class Application {

	}

	record Injections(RedisConnectionFactory factory, RedisTemplate<String, String> plain,
			ShardedRedisTemplate<String, String> sharded) {
	}

	@Configuration(proxyBeanMethods = false)
	static class OwnRingAndTemplate {

		@Bean
		HashRing ring() {
			return HashRing.of(List.of(Shard.named("shard-0", 5), Shard.named("shard-1", 1)));
		}

		@Bean
		ShardedRedisTemplate<String, String> strings(ShardedRedisConnectionFactory factory) {
			return ShardedRedisTemplate.ofStrings(factory);
		}

	}

	@Configuration(proxyBeanMethods = false)
	static class OtherTemplate {

		@Bean
		ShardedRedisTemplate<String, Long> counters(ShardedRedisConnectionFactory factory) {
			return new ShardedRedisTemplate<>(factory);
		}

	}

}
