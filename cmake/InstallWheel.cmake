# What the wheel has besides app/python's package.

install(TARGETS feedscope DESTINATION feedscope/bin COMPONENT python)
install(FILES packaging/feedscope_command.py DESTINATION . COMPONENT python)
install(DIRECTORY resources/examples DESTINATION feedscope COMPONENT python PATTERN __pycache__ EXCLUDE)

# A torch that the built-in models do not compile against costs only those models, so their build may fail.
if(TARGET feedscope_plug_in)
    install(CODE "execute_process(COMMAND \"${CMAKE_COMMAND}\" --build \"${PROJECT_BINARY_DIR}\" --target feedscope_plug_in)"
        COMPONENT python)
    install(TARGETS feedscope_plug_in DESTINATION feedscope/lib/feedscope COMPONENT python OPTIONAL)
endif()
