package io.github.shardedredis.actuate;

import java.time.Duration;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.data.redis.autoconfigure.health.DataRedisHealthContributorAutoConfiguration;
import org.springframework.boot.health.contributor.CompositeHealthContributor;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.health.contributor.HealthContributors;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;

import io.github.shardedredis.autoconfigure.Runners;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

class ShardsHealthContributorTests {

	@AutoClose
	private final RedisShards shards = RedisShards.start(2);

	private final ApplicationContextRunner runner = Runners.on(this.shards)
		.withConfiguration(AutoConfigurations.of(DataRedisHealthContributorAutoConfiguration.class));

	private static Status status(ApplicationContext context, String... path) {
		HealthContributor contributor = context.getBean("redisHealthContributor", HealthContributor.class);
		for (String name : path) {
			contributor = ((CompositeHealthContributor) contributor).getContributor(name);
		}
		return ((HealthIndicator) contributor).health().getStatus();
	}

	@Test
	void drainedShardDoesNotCountAsServing() {
		this.runner.withPropertyValues("sharded.redis.nodes[1].weight=0").run((context) -> {
			this.shards.get(0).stop();
			await().atMost(Duration.ofSeconds(60)).until(() -> status(context, "shard-0"), Status.DOWN::equals);
		});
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
