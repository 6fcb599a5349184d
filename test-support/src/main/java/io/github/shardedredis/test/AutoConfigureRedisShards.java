package io.github.shardedredis.test;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Gives a {@code @SpringBootTest} or {@code @DataRedisTest} real Redis shards in place of
 * the application's {@code sharded.redis.nodes}. Inject {@link RedisShards} to stop or
 * freeze one.
 * <p>
 * The servers belong to the application context. Test classes that share a cached context
 * share its servers and their data, and the servers stop after its other beans.
 */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Documented
@Inherited
public @interface AutoConfigureRedisShards {

	/**
	 * How many shards to start.
	 * @return the count, at least 1
	 */
	int count() default 3;

	/**
	 * Arguments of {@code redis-server} for every shard, one word to an element.
	 * @return the arguments
	 */
	String[] serverArguments() default {};

}
