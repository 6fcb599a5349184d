package io.github.shardedredis.integration;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.EventListener;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.Pageable;
import org.springframework.data.redis.core.PartialUpdate;
import org.springframework.data.redis.core.RedisKeyExpiredEvent;
import org.springframework.data.redis.core.RedisKeyValueAdapter.EnableKeyspaceEvents;
import org.springframework.data.redis.core.RedisKeyValueTemplate;
import org.springframework.data.redis.repository.configuration.EnableRedisRepositories;

import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;

class RepositoryTests {

	private static final List<Person> EVERYONE = people(null);

	@AutoClose
	private final RedisShards shards = RedisShards.start(3, "--hz", "100");

	private final WebApplicationContextRunner application = Applications.on(this.shards)
		.withUserConfiguration(Repositories.class);

	private static List<Person> people(Long secondsToLive) {
		return IntStream.range(0, 120)
			.mapToObj((i) -> new Person("%03d".formatted(i), "city" + i % 4, "team" + i % 5, secondsToLive))
			.toList();
	}

	private static List<String> ids(Predicate<Person> condition) {
		return EVERYONE.stream().filter(condition).map(Person::id).toList();
	}

	@Test
	void queriesPagesUpdatesAndDeletesSpanTheShards() {
		this.application.run((context) -> {
			People people = context.getBean(People.class);
			people.saveAll(EVERYONE);
			assertThat(Applications.keysByShard(this.shards, 0, "people:???")).noneMatch(Set::isEmpty);
			assertThat(Applications.keysByShard(this.shards, 0, "people:[ct]*")).noneMatch(Set::isEmpty);
			assertThat(people.count()).isEqualTo(120);
			for (Person one : EVERYONE.subList(0, 20)) {
				Predicate<Person> inCity = (person) -> person.city().equals(one.city());
				Predicate<Person> inTeam = (person) -> person.team().equals(one.team());
				assertThat(people.findByCityAndTeam(one.city(), one.team())).map(Person::id)
					.containsExactlyInAnyOrderElementsOf(ids(inCity.and(inTeam)));
				assertThat(people.findByCityOrTeam(one.city(), one.team())).map(Person::id)
					.containsExactlyInAnyOrderElementsOf(ids(inCity.or(inTeam)));
			}
			assertThat(allPages(7, (page) -> people.findByCityOrTeam("city1", "team2", page)))
				.containsExactlyInAnyOrderElementsOf(
						ids((person) -> person.city().equals("city1") || person.team().equals("team2")));
			assertThat(allPages(25, people::findAll)).containsExactlyInAnyOrderElementsOf(ids((person) -> true));

			context.getBean(RedisKeyValueTemplate.class)
				.update(new PartialUpdate<>("000", Person.class).set("city", "Oslo"));
			assertThat(people.findByCityAndTeam("Oslo", "team0")).map(Person::id).containsExactly("000");
			assertThat(people.findByCityAndTeam("city0", "team0")).map(Person::id).doesNotContain("000");
			people.deleteById("000");
			assertThat(people.findByCityOrTeam("Oslo", "none")).isEmpty();
			people.deleteAll();
			assertThat(Applications.keysByShard(this.shards, 0, "people*")).allMatch(Set::isEmpty);
		});
	}

	private static List<String> allPages(int size, Function<Pageable, Page<Person>> query) {
		List<String> ids = new ArrayList<>();
		for (Pageable next = PageRequest.ofSize(size); next.isPaged();) {
			Page<Person> page = query.apply(next);
			assertThat(page.getContent()).hasSizeBetween(1, size);
			page.forEach((person) -> ids.add(person.id()));
			next = page.nextPageable();
		}
		return ids;
	}

	@ParameterizedTest
	@ValueSource(ints = { 0, 4 })
	void expiryGivesAnEventAndEmptiesTheIndexes(int database) {
		this.application.withPropertyValues("sharded.redis.database=" + database).run((context) -> {
			Applications.awaitTopics(this.shards, 1);
			context.getBean(People.class).saveAll(people(2L));
			Queue<Person> expired = context.getBean(Repositories.class).expired;
			Applications.patiently().until(() -> expired.size() >= 120);
			assertThat(expired).map(Person::id).containsExactlyInAnyOrderElementsOf(ids((person) -> true));
			assertThat(Applications.keysByShard(this.shards, database, "people*")).allMatch(Set::isEmpty);
		});
	}

	@Configuration(proxyBeanMethods = false)
	@EnableRedisRepositories(enableKeyspaceEvents = EnableKeyspaceEvents.ON_STARTUP)
	static class Repositories {

		private final Queue<Person> expired = new ConcurrentLinkedQueue<>();

		@EventListener
		void onExpiry(RedisKeyExpiredEvent<?> event) {
			this.expired.add((Person) event.getValue());
		}

	}

}
