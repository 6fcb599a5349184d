package io.github.shardedredis.consumer;

import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.data.redis.core.StringRedisTemplate;

import io.github.shardedredis.ShardedRedisTemplate;

/**
 * Writes keys through each way of injecting a template, and prints what it was wired
 * with.
 */
@SpringBootApplication
public class ConsumerApplication {

	public static void main(String[] arguments) {
		try (ConfigurableApplicationContext context = SpringApplication.run(ConsumerApplication.class, arguments)) {
			System.out.println("beans=" + String.join(",", context.getBeanDefinitionNames()));
		}
	}

	@Bean
	ApplicationRunner write(ShardedRedisTemplate<String, String> sharded, StringRedisTemplate plain) {
		return (arguments) -> {
			for (int i = 0; i < 100; i++) {
				sharded.opsForValue().increment("counter" + i);
				plain.opsForValue().increment("counter" + i);
			}
		};
	}

}
