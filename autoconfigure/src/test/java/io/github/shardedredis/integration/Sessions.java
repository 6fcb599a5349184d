package io.github.shardedredis.integration;

import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.session.autoconfigure.SessionAutoConfiguration;
import org.springframework.boot.session.data.redis.autoconfigure.SessionDataRedisAutoConfiguration;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.context.ApplicationListener;
import org.springframework.session.FindByIndexNameSessionRepository;
import org.springframework.session.Session;
import org.springframework.session.SessionRepository;
import org.springframework.session.events.AbstractSessionEvent;

import io.github.shardedredis.test.RedisShards;

/** Uses a session repository as a web application does, and records its events. */
final class Sessions implements ApplicationListener<AbstractSessionEvent> {

	/** The indexed repository listens for created, deleted and expired sessions. */
	static final int TOPICS = 3;

	static final String USER = FindByIndexNameSessionRepository.PRINCIPAL_NAME_INDEX_NAME;

	private final Queue<AbstractSessionEvent> events = new ConcurrentLinkedQueue<>();

	private final ObjectProvider<SessionRepository<?>> repository;

	Sessions(ObjectProvider<SessionRepository<?>> repository) {
		this.repository = repository;
	}

	static WebApplicationContextRunner application(RedisShards shards, String type) {
		return Applications.on(shards, SessionAutoConfiguration.class, SessionDataRedisAutoConfiguration.class)
			.withPropertyValues("spring.session.data.redis.repository-type=" + type)
			.withBean(Sessions.class);
	}

	@SuppressWarnings("unchecked")
	SessionRepository<Session> repository() {
		return (SessionRepository<Session>) this.repository.getObject();
	}

	String open(String user, Duration timeout) {
		Session session = repository().createSession();
		session.setMaxInactiveInterval(timeout);
		session.setAttribute(USER, user);
		repository().save(session);
		return session.getId();
	}

	/** Changes the id and nothing else, so that no later write can mend a lost TTL. */
	String logIn(String id) {
		Session session = repository().findById(id);
		session.changeSessionId();
		repository().save(session);
		return session.getId();
	}

	String userOf(String id) {
		Session session = repository().findById(id);
		return (session != null) ? session.getAttribute(USER) : null;
	}

	@Override
	public void onApplicationEvent(AbstractSessionEvent event) {
		this.events.add(event);
	}

	List<String> reported(Class<? extends AbstractSessionEvent> type) {
		return this.events.stream().filter(type::isInstance).map(AbstractSessionEvent::getSessionId).toList();
	}

}
