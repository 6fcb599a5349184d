package io.github.shardedredis.actuate;

import java.time.Duration;
import java.util.List;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.data.redis.autoconfigure.health.DataRedisHealthContributorAutoConfiguration;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthContributors;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.data.redis.core.StringRedisTemplate;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.autoconfigure.Runners;
import io.github.shardedredis.internal.ShardedRuntime;
import io.github.shardedredis.internal.health.ShardCheckups;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.RedisShards;
import io.github.shardedredis.test.Relay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

class ShardsHealthContributorTests {

	@AutoClose
	private final RedisShards shards = RedisShards.start(2);

	private final ApplicationContextRunner runner = Runners.on(this.shards)
		.withConfiguration(AutoConfigurations.of(DataRedisHealthContributorAutoConfiguration.class));

	private static Status status(ApplicationContext context, String... path) {
		return health(context, path).getStatus();
	}

	private static Health health(ApplicationContext context, String... path) {
		HealthContributor contributor = context.getBean("redisHealthContributor", HealthContributor.class);
		for (String name : path) {
			contributor = ((CompositeHealthContributor) contributor).getContributor(name);
		}
		return ((HealthIndicator) contributor).health();
	}

	@Test
	void drainedShardDoesNotCountAsServing() {
		this.runner.withPropertyValues("sharded.redis.nodes[1].weight=0").run((context) -> {
			this.shards.get(0).stop();
			await().atMost(Duration.ofSeconds(60)).until(() -> status(context, "shard-0"), Status.DOWN::equals);
		});
	}

	@ParameterizedTest
	@ValueSource(strings = { "+@all", "+client|setname +hmget +hset +del +eval +scan +get" })
	void shardThatIsFullOrTakesNoLoginIsDegradedAndStillServes(String commands) {
		for (RedisServer server : this.shards.servers()) {
			try (Jedis admin = server.client()) {
				admin.aclSetUser("app", ("on >first ~* " + commands).split(" "));
			}
		}
		this.runner.withPropertyValues("sharded.redis.username=app", "sharded.redis.password=first").run((context) -> {
			try (Jedis full = this.shards.get(0).client(); Jedis locked = this.shards.get(1).client()) {
				full.configSet("maxmemory", "1");
				locked.aclSetUser("app", "<first", ">second");
				// A blocking command needs a new connection, whose failure brings the
				// check forward.
				String queue = Runners.keyOn(context.getBean(HashRing.class), "shard-1", "queue");
				assertThatThrownBy(() -> context.getBean(StringRedisTemplate.class)
					.opsForList()
					.leftPop(queue, Duration.ofSeconds(1))).hasMessageContaining("WRONGPASS");
				awaitBoth(context, ShardsHealthContributor.DEGRADED);
				assertThat(health(context, "shard-0").getDetails().get("problem")).asString().contains("out of memory");
				assertThat(health(context, "shard-1").getDetails().get("problem")).asString().contains("WRONGPASS");
				for (String shard : List.of("shard-0", "shard-1")) {
					String key = Runners.keyOn(context.getBean(HashRing.class), shard, "k");
					assertThat(context.getBean(StringRedisTemplate.class).opsForValue().get(key)).isNull();
				}
				full.configSet("maxmemory", "0");
				locked.aclSetUser("app", ">first");
				awaitBoth(context, Status.UP);
				assertThat(full.dbSize()).as("only the record").isOne();
			}
		});
	}

	private static void awaitBoth(ApplicationContext context, Status expected) {
		await().atMost(Duration.ofSeconds(60))
			.until(() -> status(context, "shard-0").equals(expected) && status(context, "shard-1").equals(expected));
	}

	@Test
	void shardThatTakesNoNewConnectionStillReportsItsFigures() {
		try (Instance instance = Instance.of(this.shards.servers()).start();
				Jedis admin = this.shards.get(0).client()) {
			ShardCheckups checkups = ShardedRuntime.of(instance.factory()).checkups();
			checkups.enable();
			await().atMost(Duration.ofSeconds(60)).until(() -> checkups.of("shard-0").usedMemory() > 0);
			admin.configSet("maxclients", "1");
			String key = instance.keyOn("shard-0", "k");
			assertThatThrownBy(() -> instance.template().opsForList().leftPop(key, Duration.ofSeconds(1)))
				.hasStackTraceContaining("max number of clients");
			instance.template().opsForValue().set(key, "value");
			await().atMost(Duration.ofSeconds(60)).untilAsserted(() -> {
				ShardCheckups.Finding finding = checkups.of("shard-0");
				assertThat(finding.problem()).contains("takes no new one");
				assertThat(finding.keys()).isOne();
			});
		}
	}

	@Test
	void proxyThatHangsUpOnInfoCostsCallersNoConnection() {
		RedisServer server = this.shards.get(0);
		try (Relay proxy = Relay.to(server);
				Instance instance = new Instance().node(Shard.named("a", 1), proxy.host(), proxy.port()).start();
				Jedis admin = server.client()) {
			instance.template().opsForValue().set("key", "value");
			String shared = admin.clientList()
				.lines()
				.filter((line) -> line.contains("name=sharded"))
				.findFirst()
				.orElseThrow()
				.split(" ")[0];
			proxy.cutAfterNextRequestContaining("INFO");
			ShardCheckups checkups = ShardedRuntime.of(instance.factory()).checkups();
			checkups.enable();
			await().atMost(Duration.ofSeconds(60)).until(() -> checkups.of("a").keys() == 1);
			assertThat(admin.clientList()).contains(shared + " ");
		}
	}

	@Test
	void shardMayBeNamedLikeTheLayoutComponent() {
		this.runner.withPropertyValues("sharded.redis.nodes[1].name=layout")
			.run((context) -> assertThat(context.getBean(ShardsHealthContributor.class).stream())
				.extracting(HealthContributors.Entry::name)
				.containsExactly("shard-0", "layout", "_layout"));
	}

	@Test
	void plainRedisKeepsItsIndicator() {
		try (RedisServer plain = RedisServer.start()) {
			this.runner
				.withPropertyValues("sharded.redis.primary=false", "spring.data.redis.url=redis://" + plain.address())
				.run((context) -> {
					this.shards.get(0).stop();
					await().atMost(Duration.ofSeconds(60))
						.until(() -> status(context, "shardedRedisConnectionFactory", "shard-0"),
								ShardsHealthContributor.UNAVAILABLE::equals);
					assertThat(status(context, "redisConnectionFactory")).isEqualTo(Status.UP);
				});
		}
	}

	@Test
	void canBeSwitchedOff() {
		this.runner.withPropertyValues("management.health.redis.enabled=false")
			.run((context) -> assertThat(context).doesNotHaveBean(HealthContributor.class));
	}

}
