# The component `programs`: the command, the window, and what a desktop needs to show it.

set(programs feedscope)
install(DIRECTORY resources/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/feedscope COMPONENT programs
    PATTERN __pycache__ EXCLUDE)
if(FEEDSCOPE_GUI)
    list(APPEND programs feedscope-gui)
    install(FILES resources/desktop/feedscope.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications
        COMPONENT programs)
    install(FILES resources/desktop/feedscope.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages
        COMPONENT programs)
    install(FILES resources/desktop/feedscope.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps
        COMPONENT programs)
endif()

install(TARGETS ${programs} COMPONENT programs)
install(TARGETS feedscope_plug_in DESTINATION ${CMAKE_INSTALL_BINDIR}/../lib/feedscope COMPONENT programs)
if(FEEDSCOPE_DEB)
    include(${CMAKE_CURRENT_LIST_DIR}/Deb.cmake)
endif()
