package io.github.shardedredis.internal.spring;

import java.util.Collection;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.BeanFactoryAnnotationUtils;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.cache.interceptor.SimpleCacheResolver;
import org.springframework.util.StringUtils;

/**
 * Hands {@code @Cacheable} operations a {@link MissWhenDownCache}. A
 * {@code CacheErrorHandler} would not do. It cannot tell their puts from those of
 * {@code @CachePut}, whose failure leaves a stale entry and so must throw. And with
 * {@code sync = true}, Spring answers a handled error by running the method, even if it
 * has just run and only the write failed.
 * <p>
 * Each cacheable operation is swapped for a copy that names this resolver, which then
 * asks the resolver or manager that the original would have used.
 */
public final class MissWhenDownResolver implements CacheResolver, SmartInitializingSingleton {

	public static final String BEAN = "shardedRedisCacheResolver";

	private final ListableBeanFactory beans;

	private final Map<CacheOperation, CacheOperation> copies = new ConcurrentHashMap<>();

	private final Map<CacheOperation, CacheResolver> resolversByCopy = new ConcurrentHashMap<>();

	public MissWhenDownResolver(ListableBeanFactory beans) {
		this.beans = beans;
	}

	@Override
	public void afterSingletonsInstantiated() {
		for (CacheAspectSupport aspect : this.beans.getBeansOfType(CacheAspectSupport.class).values()) {
			CacheOperationSource source = Objects.requireNonNull(aspect.getCacheOperationSource());
			aspect.setCacheOperationSource((method, targetClass) -> {
				Collection<CacheOperation> operations = source.getCacheOperations(method, targetClass);
				return (operations != null)
						? operations.stream().map((operation) -> redirect(operation, aspect)).toList() : null;
			});
		}
	}

	private CacheOperation redirect(CacheOperation operation, CacheAspectSupport aspect) {
		if (!(operation instanceof CacheableOperation original)) {
			return operation;
		}
		CacheOperation copy = this.copies.get(original);
		if (copy == null) {
			copy = copyOf(original);
			this.resolversByCopy.put(copy, resolverOf(original, aspect));
			this.copies.put(original, copy);
		}
		return copy;
	}

	private static CacheOperation copyOf(CacheableOperation original) {
		CacheableOperation.Builder copy = new CacheableOperation.Builder();
		// Operations that print alike are equal, so the copy keeps the description.
		copy.setName(original.toString());
		copy.setCacheResolver(BEAN);
		copy.setCacheNames(original.getCacheNames().toArray(String[]::new));
		copy.setKey(original.getKey());
		copy.setKeyGenerator(original.getKeyGenerator());
		copy.setCondition(original.getCondition());
		copy.setUnless(Objects.requireNonNullElse(original.getUnless(), ""));
		copy.setSync(original.isSync());
		return copy.build();
	}

	private CacheResolver resolverOf(CacheOperation original, CacheAspectSupport aspect) {
		if (StringUtils.hasText(original.getCacheResolver())) {
			return BeanFactoryAnnotationUtils.qualifiedBeanOfType(this.beans, CacheResolver.class,
					original.getCacheResolver());
		}
		if (StringUtils.hasText(original.getCacheManager())) {
			return new SimpleCacheResolver(BeanFactoryAnnotationUtils.qualifiedBeanOfType(this.beans,
					CacheManager.class, original.getCacheManager()));
		}
		return Objects.requireNonNull(aspect.getCacheResolver());
	}

	@Override
	public Collection<? extends Cache> resolveCaches(CacheOperationInvocationContext<?> context) {
		CacheResolver resolver = Objects.requireNonNull(this.resolversByCopy.get(context.getOperation()));
		return resolver.resolveCaches(context).stream().map(MissWhenDownCache::new).toList();
	}

}
