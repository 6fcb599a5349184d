package io.github.shardedredis.reactive.internal;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.function.Function;

import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Replaces one method in a group of Spring Data's commands, whose classes cannot be
 * extended. The overloads that the interface builds on that method follow it.
 */
record Replacement(Object commands, String name, Function<Object[], Object> body) implements InvocationHandler {

	static <T> T in(Class<T> group, T commands, String name, Function<Object[], Object> body) {
		return proxy(group, new Replacement(commands, name, body));
	}

	static <T> T proxy(Class<T> group, InvocationHandler handler) {
		return group.cast(Proxy.newProxyInstance(group.getClassLoader(), new Class<?>[] { group },
				(proxy, method, arguments) -> ReflectionUtils.isEqualsMethod(method) ? (Object) (proxy == arguments[0])
						: handler.invoke(proxy, method, arguments)));
	}

	@Override
	public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] given) throws Throwable {
		Object[] arguments = (given != null) ? given : new Object[0];
		if (!method.getName().equals(this.name)) {
			return ReflectionUtils.invokeMethod(method, this.commands, arguments);
		}
		return method.isDefault() ? InvocationHandler.invokeDefault(proxy, method, arguments)
				: this.body.apply(arguments);
	}

}
