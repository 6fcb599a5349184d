package io.github.shardedredis.connection;

import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.core.task.SyncTaskExecutor;
import org.springframework.data.redis.connection.Message;
import org.springframework.data.redis.connection.MessageListener;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.listener.RedisMessageListenerContainer;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientType;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;

/** Records messages as {@code channel=body}, in the order of their delivery. */
class Inbox implements MessageListener {

	private final Queue<String> messages = new ConcurrentLinkedQueue<>();

	@Override
	public void onMessage(Message message, byte[] pattern) {
		this.messages.add(SafeEncoder.encode(message.getChannel()) + "=" + SafeEncoder.encode(message.getBody()));
	}

	List<String> messages() {
		return List.copyOf(this.messages);
	}

	List<String> awaitMessages(int count) {
		patiently().untilAsserted(() -> assertThat(this.messages).hasSizeGreaterThanOrEqualTo(count));
		return messages();
	}

	static ConditionFactory patiently() {
		return Awaitility.await().pollInSameThread().pollInterval(Duration.ofMillis(10)).atMost(Duration.ofSeconds(30));
	}

	/** Returns a started container that calls its listeners in order. */
	static RedisMessageListenerContainer container(RedisConnectionFactory factory) {
		RedisMessageListenerContainer container = new RedisMessageListenerContainer();
		container.setConnectionFactory(factory);
		container.setTaskExecutor(new SyncTaskExecutor());
		container.setSubscriptionExecutor(new SimpleAsyncTaskExecutor());
		container.setMaxSubscriptionRegistrationWaitingTime(30_000);
		container.setRecoveryInterval(50);
		container.afterPropertiesSet();
		container.start();
		return container;
	}

	/** Waits until each server has so many channels and patterns subscribed to. */
	static void awaitTopics(List<RedisServer> servers, long count) {
		for (RedisServer server : servers) {
			try (Jedis client = server.client()) {
				patiently().untilAsserted(
						() -> assertThat(client.pubsubChannels().size() + client.pubsubNumPat()).isEqualTo(count));
			}
		}
	}

	static long subscribers(RedisServer server) {
		try (Jedis client = server.client()) {
			return client.clientList(ClientType.PUBSUB).lines().count();
		}
	}

	static void publishOn(RedisServer server, String channel, String body) {
		try (Jedis client = server.client()) {
			client.publish(channel, body);
		}
	}

}
