package ctsel;

import org.junit.platform.launcher.LauncherDiscoveryListener;
import org.junit.platform.launcher.LauncherDiscoveryRequest;

/** Keeps each request for {@link Chooser}, which JUnit calls before the request's own filters. */
public final class Requests implements LauncherDiscoveryListener {
    @Override
    public void launcherDiscoveryStarted(LauncherDiscoveryRequest request) {
        Shared.request = request;
    }
}
