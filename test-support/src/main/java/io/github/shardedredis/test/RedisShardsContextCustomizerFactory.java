package io.github.shardedredis.test;

import java.util.List;

import org.jspecify.annotations.Nullable;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.TestContextAnnotationUtils;

/**
 * Finds {@link AutoConfigureRedisShards} on a test class.
 */
class RedisShardsContextCustomizerFactory implements ContextCustomizerFactory {

	@Override
	public @Nullable ContextCustomizer createContextCustomizer(Class<?> testClass,
			List<ContextConfigurationAttributes> configAttributes) {
		AutoConfigureRedisShards annotation = TestContextAnnotationUtils.findMergedAnnotation(testClass,
				AutoConfigureRedisShards.class);
		return (annotation != null)
				? new RedisShardsContextCustomizer(annotation.count(), List.of(annotation.serverArguments())) : null;
	}

}
