package io.github.shardedredis.integration;

import java.io.IOException;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Import;
import org.springframework.data.redis.annotation.RedisListener;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.session.data.redis.RedisIndexedSessionRepository;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;

/** A web application that knows nothing of shards, configured as the manual says. */
class BootApplicationTests {

	@AutoClose
	private static RedisShards shards;

	private static ConfigurableApplicationContext context;

	@BeforeAll
	static void start() throws IOException {
		shards = RedisShards.start(3);
		context = new SpringApplicationBuilder(Shop.class).properties(Applications.properties(shards))
			.properties(examples("properties").stream().flatMap(String::lines).toArray(String[]::new))
			.properties("server.address=127.0.0.1", "server.port=0", "spring.main.banner-mode=off")
			.run();
		Applications.awaitTopics(shards, Sessions.TOPICS + 1);
	}

	@AfterAll
	static void stop() {
		context.close();
	}

	private static List<String> examples(String language) throws IOException {
		return Pattern.compile("```" + language + "\\R(.*?)```", Pattern.DOTALL)
			.matcher(Files.readString(Path.of("../docs/spring.md")))
			.results()
			.map((block) -> block.group(1))
			.toList();
	}

	@Test
	void javaInTheManualIsThatOfTheTests() throws IOException {
		Path sources = Path.of("src/test/java", getClass().getPackageName().split("\\."));
		String tested = StringUtils.trimAllWhitespace(Files.readString(sources.resolve("CacheTests.java"))
				+ Files.readString(sources.resolve("RepositoryTests.java")));
		assertThat(examples("java")).isNotEmpty().map(StringUtils::trimAllWhitespace).allMatch(tested::contains);
	}

	@Test
	void loginOverHttpKeepsTheSession() throws Exception {
		CookieManager cookies = new CookieManager();
		HttpClient browser = HttpClient.newBuilder().cookieHandler(cookies).build();
		for (int i = 0; i < 30; i++) {
			cookies.getCookieStore().removeAll();
			String before = get(browser, "/cart/add?item=book" + i);
			assertThat(get(browser, "/login?user=user" + i)).isNotEqualTo(before);
			assertThat(get(browser, "/cart")).isEqualTo("book" + i);
			assertThat(context.getBean(RedisIndexedSessionRepository.class).findByPrincipalName("user" + i)).hasSize(1);
		}
		assertThat(Applications.keysByShard(shards, 0, "spring:session:sessions:*")).noneMatch(Set::isEmpty);
	}

	private static String get(HttpClient browser, String path) throws Exception {
		URI uri = URI.create("http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port") + path);
		HttpResponse<String> response = browser.send(HttpRequest.newBuilder(uri).build(), BodyHandlers.ofString());
		assertThat(response.statusCode()).isEqualTo(200);
		return response.body();
	}

	@Test
	void cacheUsesEveryShard() {
		IntStream.range(0, 30).forEach(context.getBean(CacheTests.Prices.class)::of);
		assertThat(Applications.keysByShard(shards, 0, "prices::*")).noneMatch(Set::isEmpty);
		assertThat(context.getBean(StringRedisTemplate.class).getExpire("prices::1")).isBetween(500L, 600L);
	}

	@Test
	void repositoryUsesEveryShard() {
		People people = context.getBean(People.class);
		IntStream.range(0, 30).forEach((i) -> people.save(new Person("" + i, "city" + i % 3, "team" + i % 2, null)));
		assertThat(people.findByCityAndTeam("city0", "team0")).hasSize(5);
		assertThat(Applications.keysByShard(shards, 0, "people:*")).noneMatch(Set::isEmpty);
	}

	@Test
	void annotatedListenerGetsItsMessage() {
		assertThat(context.getBean(StringRedisTemplate.class).convertAndSend("orders", "book")).isEqualTo(1);
		Applications.patiently()
			.untilAsserted(() -> assertThat(context.getBean(Shop.class).orders).containsExactly("book"));
	}

	@EnableAutoConfiguration
	@Import(CacheTests.Caching.class)
	@RestController
	static class Shop {

		private final Queue<String> orders = new ConcurrentLinkedQueue<>();

		@RedisListener("orders")
		void onOrder(String order) {
			this.orders.add(order);
		}

		@GetMapping("/cart/add")
		String add(HttpSession session, String item) {
			session.setAttribute("cart", item);
			return session.getId();
		}

		@GetMapping("/login")
		String logIn(HttpServletRequest request, String user) {
			request.getSession().setAttribute(Sessions.USER, user);
			return request.changeSessionId();
		}

		@GetMapping("/cart")
		String cart(HttpSession session) {
			return (String) session.getAttribute("cart");
		}

	}

}
