package io.github.shardedredis.replica;

import org.junit.jupiter.api.Test;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.internal.ShardedRuntime;
import io.github.shardedredis.internal.health.ShardCheckups;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * What an instance with replica reads and health asks of its servers while nobody calls
 * it.
 */
class QuietIdleTests extends ReplicaFixture {

	@Test
	void idleInstanceLogsInNoMoreAndAsksSeldomYetItsFirstReadGoesToTheReplica() {
		RedisServer primary = server();
		Follower replica = follower(primary);
		App app = app(HOUR, node("a", primary, replica));
		ShardCheckups checkups = ShardedRuntime.of(app.factory()).checkups();
		checkups.enable();
		app.set("feed:1", "value");
		app.awaitReadFrom(replica, "feed:1", "value");
		try (Jedis admin = primary.client()) {
			eventually(() -> assertThat(checkups.of("a").keys()).isOne());
			String logins = Replies.info(SafeEncoder.encode(admin.info())).get("total_connections_received");
			admin.set("other", "value");
			eventually(() -> assertThat(checkups.of("a").keys()).isEqualTo(2));
			assertThat(admin.info()).contains("total_connections_received:" + logins + "\r");
		}
		eventually(() -> {
			long before = calls(replica.server(), "info");
			Thread.sleep(1000);
			// One is the count's own, and an instance in use asks twenty times.
			assertThat(calls(replica.server(), "info") - before).isLessThanOrEqualTo(3);
		});
		assertThat(replica.answers("get", () -> assertThat(app.get("feed:1")).isEqualTo("value"))).isTrue();
	}

}
